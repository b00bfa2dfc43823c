// A large routine or an emulated atomic that is used many times becomes a function, and must give
// what one inlined use gives.

#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

using Reals = Vec<Float>;
using Routine = std::function<Reals(const Reals&)>;

constexpr int units = 37;

/// Ordinary and huge arguments side by side, so that planes part at the rare paths.
template <class Real>
std::vector<Real> arguments(std::size_t count) {
  std::vector<Real> values;
  for (std::size_t k = 0; k < count; ++k) {
    const Real small = (static_cast<Real>(k % 101) * Real{0.37}) - Real{9.1};
    values.push_back(k % 7 == 3 ? small * Real{1e30} : small);
  }
  values[5] = std::numeric_limits<Real>::infinity();
  values[6] = 0;
  return values;
}

/// Some units skip every other use, and the last use has the same argument in all units.
template <class Real>
void expect_as_in_a_loop(const Device& device, int uses, int width, const Routine& routine) {
  const auto size = static_cast<std::size_t>(uses) * units * width;
  const Buffer<Real> in = device.upload(arguments<Real>(size));
  const auto results = [&](bool is_unrolled) {
    const Buffer<Real> out = device.upload(std::vector<Real>(size, -1));
    run_on(device, {.grid = {.units = units}}, {in, out}, width, [&](const NumberSlices& buffers) {
      const StrictMath strict;
      const auto step = [&](const auto& use, const Index& from) {
        if_ ((use % 2 == 0) | (unit_pos() % 3 != 0))
          buffers[1][(use * units) + unit_pos()] = routine(Numbers(buffers[0][from]));
      };
      if (!is_unrolled) {
        for (const Index use : range(Index(uses)))
          step(use, select(use + 1 < uses, (use * units) + unit_pos(), cube_pos() + 1));
        return;
      }
      for (int use = 0; use < uses; ++use)
        step(Index(use), use + 1 < uses ? Index((use * units) + unit_pos()) : cube_pos() + 1);
    });
    return out.read();
  };
  const std::vector<Real> expected = results(false);
  const std::vector<Real> found = results(true);
  int computed = 0;
  for (std::size_t k = 0; k < size; ++k) {
    computed += std::isfinite(expected[k]) && expected[k] != -1 ? 1 : 0;
    if (std::isnan(expected[k]) && std::isnan(found[k])) continue;
    ASSERT_EQ(found[k], expected[k]) << "at " << k;
  }
  EXPECT_GT(computed, size / 2);
}

DEVICE_TEST(Calls, OfAWholeRoutine) {
  const Routine gamma = [](const Reals& x) { return tgamma(x); };
  expect_as_in_a_loop<float>(device, 8, 1, gamma);
  expect_as_in_a_loop<float>(device, 3, 8, gamma);
}

DEVICE_TEST(Calls, OfARarePath) {
  const Routine sine = [](const Reals& x) { return sin(x); };
  expect_as_in_a_loop<float>(device, 16, 1, sine);
  expect_as_in_a_loop<float>(device, 6, 4, sine);
  expect_as_in_a_loop<float>(device, 20, 1, [](const Reals& x) { return (x + 3) / x; });
  expect_as_in_a_loop<float>(device, 32, 1, [](const Reals& x) { return fmod(x, 0.7); });
}

DEVICE_TEST(Calls, OnDoubles) {
  if (!device.properties().target.supports.float64)
    GTEST_SKIP() << "the device does not support F64";
  expect_as_in_a_loop<double>(device, 12, 1, [](const Reals& x) { return cos(x); });
  // A rare path takes a vector of `Bool`s, which LLVM's NVPTX passes wrongly.
  expect_as_in_a_loop<double>(device, 4, 8, [](const Reals& x) { return sin(x); });
  expect_as_in_a_loop<double>(device, 6, 2, [](const Reals& x) { return lgamma(x); });
}

// A driver that inlines the call sees the constant.
DEVICE_TEST(Calls, WithAConstantZero) {
  expect_as_in_a_loop<float>(device, 12, 1, [](const Reals& x) {
    const Reals zero(x.type(), 0);
    return pow(x, zero) + pow(zero, abs(x)) + (1 / (x / zero));
  });
}

void take_extremes(Slice<const F32> in, Slice<Atomic<F32>> least, Slice<Atomic<F32>> sums,
                   Slice<F32> out) {
  const Slice<Atomic<F32>> greatest = shared<Atomic<F32>>(8);
  if_ (unit_pos() < 8) greatest[unit_pos()].store(-1000);
  sync_cube();
  for (int bin = 0; bin < 9; ++bin) {  // the last is out of range
    const F32 value = in[(bin * units) + unit_pos()];
    least[bin].fetch_min(value);
    greatest[bin].fetch_max(value);
    if_ (unit_pos() % 2 == 0) sums[bin].fetch_add(value);
  }
  sync_cube();
  if_ (unit_pos() < 8) out[unit_pos()] = greatest[unit_pos()].load();
}

DEVICE_TEST(Calls, OfEmulatedAtomics) {
  std::vector<float> in;
  std::vector<float> least(8, 1000);
  std::vector<float> greatest(8, -1000);
  std::vector<float> sums(8, 0);
  for (int k = 0; k < 9 * units; ++k) {
    const float value = in.emplace_back(static_cast<float>((k * 53 % 211) - 100));
    const int bin = k / units;
    if (bin == 8) continue;
    least[bin] = std::min(least[bin], value);
    greatest[bin] = std::max(greatest[bin], value);
    if (k % units % 2 == 0) sums[bin] += value;
  }
  const Buffer<float> found_least = device.upload(std::vector<float>(8, 1000));
  const Buffer<float> found_sums = device.zeros<float>(8);
  const Buffer<float> found_greatest = device.zeros<float>(8);
  launch<take_extremes>(device, {.units = units}, device.upload(in), found_least, found_sums,
                        found_greatest);
  EXPECT_EQ(found_least.read(), least);
  EXPECT_EQ(found_sums.read(), sums);
  EXPECT_EQ(found_greatest.read(), greatest);
}

}  // namespace
}  // namespace cubist::test
