// Kernels of the shapes that the cpu device rearranges agree with `check`, on each side of every
// condition that it tests at run time.

#include <cstdint>
#include <random>
#include <vector>

#include "cpus.hpp"
#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

using Word = std::uint32_t;
using Words = std::vector<Word>;
using In = Slice<const U32>;
using Out = Slice<U32>;

constexpr Word units = 64;
constexpr Word most = UINT32_MAX;

/// Gives the kernel each pair of numbers with each length of its buffers.
template <auto Kernel>
void expect_agreement(const Grid& grid, const Words& lengths, const Words& firsts,
                      const Words& seconds) {
  std::mt19937 engine(1);
  for (const Device& cpu : cpus()) {
    const Device check = Device::open("check", {.checks = Checks::silent,
                                                .log = LogLevel::off,
                                                .plane_size = cpu.properties().target.plane_size});
    for (const Word length : lengths) {
      Words input(length + 2 * units);
      std::ranges::generate(input, std::ref(engine));
      for (const Word a : firsts) {
        for (const Word b : seconds) {
          // What lies round the buffers shows an access that should have been dropped.
          const auto result_on = [&](const Device& device) {
            const Buffer<Word> out = device.upload(input);
            launch<Kernel>(device, grid, device.upload(input).subbuffer(units, length),
                           out.subbuffer(units, length), a, b);
            return out.read();
          };
          ASSERT_EQ(result_on(cpu), result_on(check))
              << cpu.properties().target.architecture << ", length " << length << ", " << a << ", "
              << b;
        }
      }
    }
  }
}

const Grid line{.cubes = 3, .units = units};

void grid_stride(In in, Out out, U32 end, U32 step) {
  U32 hash = 1;
  U32 trips = 0;
  for (const Index i : range(absolute_pos(), Index(end), Index(step))) {
    hash = (hash * 31) + in[i] + plane_sum(U32(1));
    ++trips;
  }
  out[absolute_pos()] = hash ^ trips;
}

void written_out(In in, Out out, U32 end, U32 step) {
  Index i = absolute_pos();
  U32 hash = 1;
  while_ (i < Index(end)) {
    hash = (hash * 31) + in[i];
    i += Index(step);
  }
  out[absolute_pos()] = hash + cast<U32>(i);
}

TEST(AlignedLoops, MakeEachUnitsOwnTrips) {
  const Words ends{0, 1, 63, 64, 65, 191, 192, 193, 384, 385, 700};
  expect_agreement<grid_stride>(line, {500}, ends, {0, 50, 192, most, most - 700});
  expect_agreement<written_out>(line, {500}, ends, {50, 192});
}

void near_the_top(In in, Out out, U32 start, U32 step) {
  U32 hash = 1;
  for (const U32 i : range(start + cast<U32>(unit_pos()), most - 3, step))
    hash = (hash * 31) + in[i % 97];
  const I32 base = bit_cast<I32>(start + 0x80000000U);
  I32 j = base + cast<I32>(unit_pos());
  while_ (j < INT32_MAX - 200) {
    hash = (hash * 7) + bit_cast<U32>(j);
    j += 100;
  }
  for (const U32 i : range(start + cast<U32>(unit_pos()), most, 64)) hash = (hash * 5) + i;
  out[absolute_pos()] = hash;
}

TEST(AlignedLoops, StopBeforeACounterWraps) {
  expect_agreement<near_the_top>(line, {200}, {most - 1000, most - 300, most - 64, most - 63},
                                 {3, 4, 100, most});
}

void rows_and_swaps(In in, Out out, U32 count, U32 step) {
  U32 x = 1;
  U32 y = cast<U32>(unit_pos());
  for (const Index start : range(0, Index(count), units)) {
    const U32 earlier = x;
    x = y + in[(start * Index(step)) + unit_pos()];
    y = earlier * 3;
  }
  out[absolute_pos()] = x ^ y;
}

TEST(AlignedLoops, CarryVariablesWhilePlanesTakeTurns) {
  expect_agreement<rows_and_swaps>(line, {300}, {0, 1, 64, 65, 400}, {1, 2});
}

void edges(In in, Out out, U32 width, U32 height) {
  const Index x = absolute_pos_x();
  const Index y = absolute_pos_y();
  if_ (x == 0 || y < 1 || x >= Index(width) - 1 || y > Index(height)) return;
  const Index i = (y * 64) + x;
  out[i] = in[i - 1] + in[i + 1] + (in[i - 64] * 3) + (in[i + 64] * 5) + in[i + Index(height)];
}

void clamps(In in, Out out, U32 width, U32 shift) {
  const I32 x = cast<I32>(absolute_pos_x()) + bit_cast<I32>(shift);
  const Index row = absolute_pos_y() * 64;
  U32 total = in[row + cast<Index>(min(max(x, 0), bit_cast<I32>(width)))];
  for (const Index k : range(0, 6, 4)) total = (total * 3) + in[(row + absolute_pos_x()) - k];
  out[row + absolute_pos_x()] = total + in[(row * Index(shift)) + (63 - unit_pos_x())];
}

TEST(InteriorCubes, EndExactlyAtEveryEdge) {
  const Grid tiles{.cubes = {4, 3}, .units = {16, 4}};
  expect_agreement<edges>(tiles, {0, 559, 560, 561, 768}, {0, 47, 48, 49, 64}, {6, 7, 8, most});
  expect_agreement<clamps>(tiles, {495, 496, 768}, {30, 31, 32, most},
                           {0, 1, most - 15, most - 16, 0x7FFFFFF0, 1 << 24});
}

void chains(In in, Out out, U32 limit, U32 rounds) {
  U32 value = in[absolute_pos()] % 1000;
  U32 steps = 0;
  while_ (value > 1 && steps < limit) {
    if_ (value % 2 == 0)
      value = (value / 2) + (in[value] % 2);
    else
      value = (3 * value) + 1;
    ++steps;
  }
  auto tile = shared<U32>(units);
  tile[unit_pos()] = value;
  sync_cube();
  for (const Index k : range(Index(rounds))) {
    if_ (k % 3 == 0) steps += plane_max(steps);
    if_ (steps % 5 == 0) continue;
    steps = (steps * 3) + tile[k] + cast<U32>(plane_pos());
  }
  out[absolute_pos()] = steps + value;
}

TEST(JammedPlanes, LeaveLoopsWhenTheirOwnUnitsDo) {
  expect_agreement<chains>(line, {150, 600}, {0, 1, 40}, {0, 1, 70});
}

void counting(In in, Out out, U32 bins, U32 working) {
  auto counts = shared<Atomic<U32>>(units);
  counts[unit_pos()].store(working);
  sync_cube();
  const U32 value = in[absolute_pos()];
  counts[value % bins].fetch_add(value);
  if_ (value % 3 == 0) counts[(value >> 8) % 64].fetch_add(1);
  sync_cube();
  if_ (unit_pos() < Index(working)) counts[unit_pos() + 5].fetch_max(value);
  sync_cube();
  if_ (plane_pos() == Index(working)) counts[unit_pos()].fetch_add(7);
  sync_cube();
  out[absolute_pos()] = counts[unit_pos()].exchange(0);
}

TEST(SharedAtomics, CountEveryActiveUnitOnce) {
  expect_agreement<counting>(line, {192}, {1, 64, 100}, {0, 1, 3, 16, 17, 64, most});
}

void spin(Slice<U32> out, U32 trips) {
  U32 value = out[absolute_pos()];
  for (const U32 k : range(trips)) value = (value ^ k) + 1;
  out[absolute_pos()] = value;
}

// The long launch starts on the caller's thread alone, and must be handed on part of the way
// through.
TEST(Workers, RunEachCubeOnceWhenAShortKernelTurnsLong) {
  const Device cpu = Device::open("cpu");
  const Buffer<Word> out = cpu.zeros<Word>(37);
  Word expected = 0;
  for (int turn = 1; turn <= 200; ++turn) {
    const Word trips = turn % 100 == 0 ? 100'000 : 1;
    launch<spin>(cpu, {.cubes = 37, .units = 1}, out, trips);
    for (Word k = 0; k < trips; ++k) expected = (expected ^ k) + 1;
  }
  EXPECT_EQ(out.read(), Words(37, expected));
}

void narrow_one(Slice<const U32> in, Slice<U8> bytes, Slice<U16> halves) {
  const U32 total = plane_inclusive_sum(in[unit_pos()]);
  if_ (unit_pos() != 1) return;
  bytes[unit_pos()] = cast<U8>(total);
  halves[unit_pos()] = cast<U16>(total);
}

TEST(LlvmFaults, OneLaneStoresANarrowedValueAndNoMore) {
  for (const Device& cpu : cpus()) {
    const auto bytes = cpu.upload<std::uint8_t>({7, 7, 7, 7, 7, 7});
    const auto halves = cpu.upload<std::uint16_t>({7, 7, 7, 7});
    launch_unchecked<narrow_one>(cpu, {.units = 4},
                                 cpu.upload<Word>({0x11111111, 0x01020304, 0, 0}), bytes, halves);
    EXPECT_THAT(bytes.read(), testing::ElementsAre(7, 0x15, 7, 7, 7, 7));
    EXPECT_THAT(halves.read(), testing::ElementsAre(7, 0x1415, 7, 7));
  }
}

TEST(InstructionSet, Avx2HasSixteenRegistersOfEightFloats) {
  if (Device::open("cpu").properties().target.simd_bytes < 32) GTEST_SKIP() << "it needs AVX2";
  const Target target =
      Device::open("cpu", {.instruction_set = InstructionSet::avx2}).properties().target;
  EXPECT_EQ(target.plane_size, 8);
  EXPECT_EQ(target.simd_bytes, 32);
  EXPECT_EQ(target.simd_registers, 16);
  EXPECT_TRUE(target.has(Feature::f16_conversion));
}

}  // namespace
}  // namespace cubist::test
