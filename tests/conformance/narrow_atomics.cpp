// Atomics on 16 bits and on vectors.

#include <cstdint>
#include <vector>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

/// Neighbours share a word, and the last cell has half of one.
void count_in_halves(Slice<Atomic<F16>> halves, Slice<Atomic<I16>> least) {
  const auto staged = shared<Atomic<U16>>(3);
  if_ (unit_pos() < 3) staged[unit_pos()].store(65'530);
  sync_cube();
  const Index cell = unit_pos() % 3;
  staged[cell].fetch_add(1);
  halves[cell].fetch_add(F16(cell) + 0.5);
  sync_cube();
  least[cell].fetch_min(I16(staged[cell].load()) - I16(absolute_pos()));
}

DEVICE_TEST(NarrowAtomics, NeighboursKeepTheirUpdates) {
  const auto halves = device.zeros<half>(3);
  const auto least = device.upload<std::int16_t>({5, 5, 5, 5});
  launch<count_in_halves>(device, {.cubes = 4, .units = 48}, halves, least);
  const std::vector<half> sums = halves.read();
  EXPECT_EQ(std::vector<float>(sums.begin(), sums.end()), (std::vector<float>{32, 96, 160}));
  EXPECT_EQ(least.read(), (std::vector<std::int16_t>{10 - 189, 10 - 190, 10 - 191, 5}));
}

void add_vectors(Slice<Atomic<Vec<F32, 4>>> sums, Slice<Atomic<Vec<BF16, 2>>> pairs,
                 Slice<Vec<F32, 4>> earlier) {
  sums[0].fetch_add(Vec<F32, 4>(1, 2, 3, F32(unit_pos())));
  pairs[0].fetch_max(Vec<BF16, 2>(BF16(unit_pos()), -BF16(unit_pos())));
  if_ (unit_pos() == 0) earlier[0] = sums[1].exchange(9);
}

DEVICE_TEST(NarrowAtomics, OnVectors) {
  const auto sums = device.upload<float>({0, 0, 0, 0, 4, 5, 6, 7});
  const auto pairs = device.upload<bfloat16>({bfloat16(-1), bfloat16(-100)});
  const auto earlier = device.zeros<float>(4);
  launch<add_vectors>(device, {.cubes = 1, .units = 64}, sums, pairs, earlier);
  EXPECT_EQ(sums.read(), (std::vector<float>{64, 128, 192, 2016, 9, 9, 9, 9}));
  EXPECT_EQ(earlier.read(), (std::vector<float>{4, 5, 6, 7}));
  EXPECT_EQ(static_cast<float>(pairs.read()[0]), 63);
  EXPECT_EQ(static_cast<float>(pairs.read()[1]), 0);
}

}  // namespace
}  // namespace cubist::test
