// The blocks of docs/tutorial.md, docs/from-cuda.md and docs/language.md.

#include <numeric>

#include "blocks/tutorial/sum.hpp"
#include "support/every_device.hpp"

namespace cubist::test {
namespace {

using testing::ElementsAre;

#include "blocks/architecture/halve.hpp"
#include "blocks/from-cuda/reverse.hpp"
#include "blocks/language/affine.hpp"
#include "blocks/language/apply.hpp"
#include "blocks/language/checked_root.hpp"
#include "blocks/language/copy.hpp"
#include "blocks/language/cube_sums.hpp"
#include "blocks/language/find.hpp"
#include "blocks/language/views.hpp"
#include "blocks/tutorial/tree_sum.hpp"

/// 0, 1, 2 and so on.
Buffer<float> counting(const Device& device, std::size_t count) {
  std::vector<float> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  return device.upload(numbers);
}

DEVICE_TEST(Manual, TheArchitecturesKernelHalves) {
  const Buffer<half> x = device.upload(std::vector{half(3), half(-8)});
  launch<halve>(device, {.units = 256}, x);
  EXPECT_EQ(static_cast<float>(x.read()[0]), 1.5F);
  EXPECT_EQ(static_cast<float>(x.read()[1]), -4);
}

DEVICE_TEST(Tutorial, TheTreeSumsOnceItHasItsBarrier) {
  const Buffer<float> total = device.zeros<float>(1);
  launch<tree_sum>(device, cover(1000), counting(device, 1000), total);
  EXPECT_THAT(total.read(), ElementsAre(499500));
}

DEVICE_TEST(Tutorial, TheFasterSumTakesAnyGridAndWidth) {
  const Buffer<float> in = counting(device, 1000);
  const Buffer<float> total = device.zeros<float>(1);
  launch<sum>(device, {.cubes = 3, .units = 64}, in.vectorized(4), total);
  launch<sum>(device, {.cubes = 1, .units = 100}, in.vectorized(1), total);
  EXPECT_THAT(total.read(), ElementsAre(2 * 499500));
}

DEVICE_TEST(FromCuda, ReversesEachTile) {
  const Buffer<float> out = device.empty<float>(500);
  reverse(device, counting(device, 500), out);
  std::vector<float> expected;
  for (int i = 0; i < 500; ++i) expected.push_back((i ^ 255) < 500 ? i ^ 255 : 0);
  EXPECT_EQ(out.read(), expected);
}

DEVICE_TEST(Language, TakesAStruct) {
  const Buffer<float> y = device.upload({1.0F, -2.0F, 3.0F});
  run_affine(device, device.upload({2.0F, 3.0F, 4.0F}), y);
  EXPECT_THAT(y.read(), ElementsAre(2.5, 0, 12.5));
}

DEVICE_TEST(Language, TakesAFunction) {
  const Buffer<half> x = device.upload({half(-3), half(0.5)});
  square(device, x);
  const std::vector<half> squares = x.read();
  EXPECT_THAT(std::vector<float>(squares.begin(), squares.end()), ElementsAre(9, 0.25));
}

DEVICE_TEST(Language, SumsEachCube) {
  const Buffer<float> out = device.empty<float>(2);
  launch<cube_sums>(device, cover(260), counting(device, 260), out);
  EXPECT_THAT(out.read(), ElementsAre(32640, 1030));
}

DEVICE_TEST(Language, MakesATensorContiguous) {
  const Buffer<float> out = device.empty<float>(6);
  make_contiguous(device, AnyTensor(counting(device, 6), {2, 3}).permute({1, 0}), out);
  EXPECT_THAT(out.read(), ElementsAre(0, 3, 1, 4, 2, 5));
}

DEVICE_TEST(Language, TransposesThroughASwizzledTile) {
  constexpr int rows = 40;
  constexpr int columns = 70;
  const Buffer<float> out = device.empty<float>(rows * columns);
  launch<transpose>(device, {.cubes = {3, 2}, .units = {32, 32}},
                    {counting(device, rows * columns), {rows, columns}}, {out, {columns, rows}});
  std::vector<float> expected;
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < rows; ++row) expected.push_back((row * columns) + column);
  }
  EXPECT_EQ(out.read(), expected);
}

void number_from_the_end(Slice<F32> out) {
  mirrored(View(out, {out.size()}))[{unit_pos()}] = cast<F32>(unit_pos());
}

DEVICE_TEST(Language, MirrorsAView) {
  const Buffer<float> out = device.empty<float>(3);
  launch<number_from_the_end>(device, {.units = 3}, out);
  EXPECT_THAT(out.read(), ElementsAre(2, 1, 0));
}

DEVICE_TEST(Language, AssertsBeforeTakingRoots) {
  const Buffer<float> x = device.upload({4.0F, -1.5F});
  launch<checked_root>(device, {.units = 1}, x);
  EXPECT_THAT(x.read(), ElementsAre(2, -1.5));
  launch<checked_root>(device, {.units = 2}, x);
  EXPECT_THAT([&] { device.sync(); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("x[1] is -1.5")));
}

DEVICE_TEST(Language, PrintsWhatItFinds) {
  const Buffer<int> values = device.upload({4, 7, 9, 7});
  testing::internal::CaptureStdout();
  for (const int wanted : {7, 8}) launch<look_up>(device, {}, values, wanted);
  device.sync();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "7 is at 1\n");
}

}  // namespace
}  // namespace cubist::test
