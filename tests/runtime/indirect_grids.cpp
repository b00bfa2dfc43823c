#include <cubist/runtime/graph.hpp>

#include "runtime/kernels.hpp"

namespace cubist::test {
namespace {

/// Each cube adds a number made of its positions, which passes between its two units.
void mark_cubes(Slice<U32> marks) {
  Slice<U32> passed = shared<U32>(2);
  passed[unit_pos()] =
      cast<U32>(1 + cube_pos_x() + (3 * cube_pos_y()) + (7 * cube_pos_z()) + cube_count());
  sync_cube();
  if_ (unit_pos() == 1) return;
  marks[cube_pos()] += passed[1];
}

Words marks_of(Words cubes, std::size_t length) {
  cubes.resize(3, 1);
  const std::uint32_t all = cubes[0] * cubes[1] * cubes[2];
  Words marks(length);
  for (std::uint32_t k = 0; k < all; ++k) {
    marks[k] = 1 + (k % cubes[0]) + (3 * (k / cubes[0] % cubes[1])) +
               (7 * (k / cubes[0] / cubes[1])) + all;
  }
  return marks;
}

DEVICE_TEST(IndirectGrids, RunEachCubeOnce) {
  for (const Words& cubes :
       {Words{5}, {0}, {70'000}, {3, 4}, {3, 5, 2}, {4, 0, 0xFFFFFFFF}, {1, 1, 70'000}}) {
    const WordBuffer counts = device.upload(cubes);
    const WordBuffer marks = device.zeros<std::uint32_t>(70'001);
    launch<mark_cubes>(device, IndirectGrid{.cubes = counts, .units = 2}, marks);
    EXPECT_TRUE(marks.read() == marks_of(cubes, marks.size())) << testing::PrintToString(cubes);
  }
}

DEVICE_TEST(IndirectGrids, AreReadWhenTheLaunchRuns) {
  const WordBuffer counts = device.upload(Words{0});
  const WordBuffer marks = device.empty<std::uint32_t>(10);
  const Graph graph = Graph::capture(device, [&] {
    Stream(device).clear(marks);
    add(device, counts, 3, counts);
    launch<mark_cubes>(device, IndirectGrid{.cubes = counts, .units = 2}, marks);
  });
  for (const std::uint32_t cubes : {3, 6, 9}) {
    graph.replay(device);
    EXPECT_EQ(marks.read(), marks_of({cubes}, 10));
  }
}

void count_cubes(Slice<Atomic<U32>> total) { total[0].fetch_add(1); }

DEVICE_TEST(IndirectGrids, MayBeWrittenByTheirOwnLaunch) {
  const WordBuffer counts = device.upload(Words{1000});
  launch<count_cubes>(device, IndirectGrid{.cubes = counts}, counts);
  EXPECT_EQ(counts.read(), Words{2000});
}

DEVICE_TEST(IndirectGrids, PastTheLimitAreAnErrorAndWorkGoesOn) {
  const WordBuffer marks = device.zeros<std::uint32_t>(4);
  for (const Words& cubes : {Words{1U << 30U, 1, 1}, {65'536, 65'536, 1}, {2, 3, 0xFFFFFFFF}}) {
    launch<mark_cubes>(device, IndirectGrid{.cubes = device.upload(cubes), .units = 2}, marks);
    const std::string grid = "{" + std::to_string(cubes[0]) + ", " + std::to_string(cubes[1]) +
                             ", " + std::to_string(cubes[2]) + "} cubes of 2 units";
    expect_error(ErrorKind::limit_exceeded, {grid, "2^31"}, [&] { device.sync(); });
  }
  EXPECT_EQ(marks.read(), Words(4));
}

DEVICE_TEST(IndirectGrids, BadOnesAreRefusedAtOnce) {
  const WordBuffer marks = device.zeros<std::uint32_t>(4);
  const auto refused = [&](ErrorKind kind, const Phrases& phrases, const IndirectGrid& grid) {
    expect_error(kind, phrases, [&] { launch<mark_cubes>(device, grid, marks); });
  };
  refused(ErrorKind::invalid_argument, {"1 to 3 elements", "has 4"}, {.cubes = marks, .units = 2});
  refused(ErrorKind::invalid_argument, {"has 0"}, {});
  refused(ErrorKind::invalid_argument, {"the grid's buffer belongs to cpu"},
          {.cubes = with_cap(Device::open("cpu"), mebibyte).upload(Words{1}), .units = 2});
  refused(ErrorKind::limit_exceeded, {"100000 units"},
          {.cubes = marks.subbuffer(0, 1), .units = 100'000});
}

}  // namespace
}  // namespace cubist::test
