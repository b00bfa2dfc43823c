// Borders past the edges of a view, and reads between its elements.

#include <cstdint>
#include <limits>
#include <vector>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

/// The numbers 1 to 3, with that border.
int expected_at(Border border, std::int64_t k) {
  const auto turn = static_cast<int>(((k % 6) + 6) % 6);
  switch (border) {
    case Border::zero: return k >= 0 && k < 3 ? static_cast<int>(k) + 1 : 0;
    case Border::clamp: return static_cast<int>(std::clamp<std::int64_t>(k, 0, 2)) + 1;
    case Border::wrap: return (turn % 3) + 1;
    default: return std::min(turn, 5 - turn) + 1;
  }
}

DEVICE_TEST(Samplers, Borders) {
  Ints in{1, 2, 3, std::numeric_limits<int>::min(), std::numeric_limits<int>::max()};
  for (int k = -14; k < 14; ++k) in.push_back(k);
  const int count = static_cast<int>(in.size());
  for (const Border border : {Border::zero, Border::clamp, Border::wrap, Border::mirror}) {
    for (const bool wide_index : {false, true}) {
      if (wide_index && !device.properties().target.supports.int64) continue;
      SCOPED_TRACE(static_cast<int>(border));
      expect_outputs(device,
                     {.in = in, .grid = {.cubes = 1, .units = in.size()}, .wide_index = wide_index},
                     tabulate(count, [&](int k) { return expected_at(border, in[k]); }),
                     [&](Input values, Output out) {
                       const Sampler row(View(values, {3}), border);
                       out[unit_pos()] = row[{values[unit_pos()]}];
                     });
    }
  }
}

void blur(Tensor<const I32> in, Tensor<I32> out) {
  const Sampler image(in, {Border::clamp, Border::wrap});
  const Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (out.contains({y, x})) out[{y, x}] = image[{y - 1, x}] + (10 * image[{y, x - 1}]);
}

DEVICE_TEST(Samplers, EachAxisHasItsBorder) {
  const auto out = device.zeros<int>(6);
  launch<blur>(device, cover(3, 2), {device.upload({1, 2, 3, 4, 5, 6}), {2, 3}}, {out, {2, 3}});
  EXPECT_EQ(out.read(), (Ints{31, 12, 23, 61, 42, 53}));
}

void interpolate(Tensor<const Vec<U8, 2>> volume, Slice<Vec<F32, 2>> out) {
  const Sampler clamped(volume, Border::clamp);
  out[0] = clamped.sample({0.5, 0.25, 0.75});
  out[1] = clamped.sample({-3, 1, 1e20});
  out[2] = Sampler(volume.view().fix(0, 1), Border::zero).sample({1.5, 0.5});
  out[3] = Sampler(volume.view().fix(0, 0).fix(0, 0), Border::wrap).sample({-0.25});
}

DEVICE_TEST(Samplers, InterpolateLinearly) {
  // The first lane is 100 z + 20 y + 4 x, and the second 255 less that.
  std::vector<std::uint8_t> lanes;
  for (const int value : {0, 4, 20, 24, 100, 104, 120, 124})
    lanes.insert(lanes.end(),
                 {static_cast<std::uint8_t>(value), static_cast<std::uint8_t>(~value)});
  const auto out = device.zeros<float>(8);
  launch<interpolate>(device, {}, {device.upload(lanes), {2, 2, 4}}, out);
  EXPECT_EQ(out.read(), (std::vector<float>{58, 197, 24, 231, 61, 66.5, 1, 254}));
}

DEVICE_TEST(Samplers, NeedACoordinateForEachAxis) {
  expect_refused(device, ErrorKind::invalid_kernel, {"needs 2 coordinates, but was given 1"},
                 [](Input in, Output out) {
                   const Sampler image(View(in, {1, 1}), Border::clamp);
                   blame_next_line();
                   out[0] = image[{0}];
                 });
}

}  // namespace
}  // namespace cubist::test
