// An Optional's presence is a device value.

#include <optional>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

DEVICE_TEST(Optionals, AssignedUnderDeviceControl) {
  expect_in_every_form(device, {5, -2}, {1, 5, 0, -1, 0, 9, 1, 6}, [](Input in, Output out) {
    for (const int k : {0, 1}) {
      Optional<I32> positive;
      if_ (in[k] > 0) positive = in[k];
      out[2 * k] = cast<I32>(positive.has_value());
      out[(2 * k) + 1] = positive.value_or(-1);
    }
    Optional<I32> cleared = 3;
    Optional<I32> kept = in[0];
    if_ (in[1] < 0) cleared = std::nullopt;
    if_ (in[0] < 0) kept = cleared;
    *kept += 1;
    out[4] = cast<I32>(cleared.has_value());
    out[5] = cleared.value_or(9);
    out[6] = cast<I32>(kept.has_value());
    out[7] = *kept;
  });
}

struct Match {
  I32 position;
  I32 value;
};

Optional<Match> first_above(Input values, int limit) {
  for (const Index k : range(values.size())) {
    if_ (values[k] > limit) return Match{cast<I32>(k), values[k]};
  }
  return std::nullopt;
}

DEVICE_TEST(Optionals, ReturnedFromCall) {
  expect_in_every_form(device, {4, 8, 15, 16}, {15, 2, unwritten, -1}, [](Input in, Output out) {
    int next = 0;
    for (const int limit : {8, 16}) {
      const Optional<Match> match = call([&] { return first_above(in, limit); });
      if_ (match.has_value()) out[next] = match->value;
      out[next + 1] = match.value_or({-1, 0}).position;
      next += 2;
    }
  });
}

DEVICE_TEST(Optionals, OfTypesChosenAtLaunch) {
  expect_in_every_form(device, {3, 0}, {3, 7}, [](Input in, Output out) {
    for (const int k : {0, 1}) {
      Optional<Vec<Float>> lanes(false, Vec<Float>(Type{Element::f64, 2}, 0));
      if_ (in[k] != 0) lanes = Vec<Float>(lanes->type(), cast(lanes->type(), in[k]));
      out[k] = cast<I32>(lanes.value_or(7)[1]);
    }
  });
}

void write_or_default(Optional<I32> value, Slice<I32> out) { out[0] = value.value_or(-1); }

DEVICE_TEST(Optionals, PresenceOfAParameterNeedsNoNewKernel) {
  const Buffer<int> out = device.zeros<int>(1);
  launch<write_or_default>(device, Grid{}, 5, out);
  expect_same(out.read(), {5});
  const std::size_t compiled = device.statistics().kernels_compiled;
  launch<write_or_default>(device, Grid{}, std::nullopt, out);
  expect_same(out.read(), {-1});
  EXPECT_EQ(device.statistics().kernels_compiled, compiled);
}

}  // namespace
}  // namespace cubist::test
