// Every unit of a grid runs once and knows where it is.

#include <cstdint>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

void append_axes(Ints& row, std::uint64_t flat, std::uint64_t x, std::uint64_t y, std::uint64_t z) {
  for (const std::uint64_t value : {flat, x, y, z}) row.push_back(static_cast<int>(value));
}

Ints expected_positions(const Grid& grid, int plane) {
  const auto split = [](std::uint64_t flat, Extent size) {
    return Extent(flat % size.x, flat / size.x % size.y, flat / size.x / size.y);
  };
  const auto [cubes, units] = grid;
  Ints rows;
  for (std::uint64_t cube = 0; cube < cubes.volume(); ++cube) {
    for (std::uint64_t unit = 0; unit < units.volume(); ++unit) {
      const Extent c = split(cube, cubes);
      const Extent u = split(unit, units);
      append_axes(rows, (cube * units.volume()) + unit, (c.x * units.x) + u.x,
                  (c.y * units.y) + u.y, (c.z * units.z) + u.z);
      append_axes(rows, unit, u.x, u.y, u.z);
      append_axes(rows, cube, c.x, c.y, c.z);
      append_axes(rows, units.volume(), units.x, units.y, units.z);
      append_axes(rows, cubes.volume(), cubes.x, cubes.y, cubes.z);
      append_axes(rows, unit / plane, plane, (units.volume() + plane - 1) / plane, unit % plane);
    }
  }
  return rows;
}

void write_positions(Input /*in*/, Output out) {
  // clang-format off
  const std::initializer_list<Index> row{
      absolute_pos(), absolute_pos_x(), absolute_pos_y(), absolute_pos_z(),
      unit_pos(),     unit_pos_x(),     unit_pos_y(),     unit_pos_z(),
      cube_pos(),     cube_pos_x(),     cube_pos_y(),     cube_pos_z(),
      cube_dim(),     cube_dim_x(),     cube_dim_y(),     cube_dim_z(),
      cube_count(),   cube_count_x(),   cube_count_y(),   cube_count_z(),
      plane_pos(),    plane_dim(),      plane_count(),    unit_pos_plane()};
  // clang-format on
  Index place = absolute_pos() * row.size();
  for (const Index& value : row) out[place++] = cast<I32>(value);
}

void expect_positions(const Device& device, const Grid& grid, bool wide_index = false) {
  expect_outputs(device, {.grid = grid, .wide_index = wide_index},
                 expected_positions(grid, device.properties().target.plane_size), write_positions);
}

DEVICE_TEST(Grids, OneDimension) {
  expect_positions(device, {});
  expect_positions(device, {.cubes = 3, .units = 70});
}

DEVICE_TEST(Grids, ThreeDimensions) {
  expect_positions(device, {.cubes = {2, 3, 4}, .units = {5, 3, 7}});
  expect_positions(device, {.cubes = {3, 2}, .units = {16, 4}});
  expect_positions(device, {.cubes = {1, 1, 3}, .units = {1, 1, 100}});
}

DEVICE_TEST(Grids, WideIndex) {
  expect_positions(device, {.cubes = {2, 3, 2}, .units = {6, 3, 2}}, true);
}

DEVICE_TEST(Grids, OtherPlaneSizes) {
  for_each_plane_size(device, [](const Device& sized, int plane) {
    EXPECT_EQ(sized.properties().target.plane_size, plane);
    expect_positions(sized, {.cubes = 2, .units = {7, 10}});
  });
}

DEVICE_TEST(Grids, LargestCube) {
  expect_positions(device, {.units = device.properties().target.max_units});
}

void count_visits(Slice<Atomic<U32>> visits, Slice<U32> faults, Index x, Index y, Index z) {
  visits[cube_pos()].fetch_add(1);
  const Index flat = cube_pos_x() + (x * (cube_pos_y() + (y * cube_pos_z())));
  if_ (flat != cube_pos() || cube_count_x() != x || cube_count_y() != y || cube_count_z() != z) {
    faults[0] = 1;
  }
}

DEVICE_TEST(Grids, LongAlongEachAxis) {
  for (const Extent cubes :
       {Extent(81920), Extent(1, 81920), Extent(1, 1, 81920), Extent(2, 65537)}) {
    const auto visits = device.zeros<std::uint32_t>(cubes.volume());
    const auto faults = device.zeros<std::uint32_t>(1);
    launch<count_visits>(device, {.cubes = cubes}, visits, faults, cubes.x, cubes.y, cubes.z);
    EXPECT_TRUE(visits.read() == std::vector<std::uint32_t>(cubes.volume(), 1));
    EXPECT_EQ(faults.read()[0], 0);
  }
}

DEVICE_TEST(Grids, WithAZeroDoNothing) {
  for (const Grid& grid : {Grid{.cubes = 0}, Grid{.cubes = {4, 0, 2}}, Grid{.cubes = {1, 1, 0}},
                           Grid{.units = 0}, Grid{.units = {4, 0}}, cover(0)}) {
    expect_outputs(device, {.grid = grid}, {unwritten},
                   [](Input /*in*/, Output out) { out[0] = 1; });
  }
}

DEVICE_TEST(Grids, CoverReachesEveryElement) {
  for (const int count : {1, 255, 256, 257, 5000}) {
    expect_outputs(
        device, {.grid = cover(count)}, tabulate(count, [](int k) { return k; }),
        [](Input /*in*/, Output out) { out[absolute_pos()] = cast<I32>(absolute_pos()); });
  }
}

DEVICE_TEST(Grids, TooManyUnitsIsAnErrorWithBothNumbers) {
  const int most = device.properties().target.max_units;
  expect_error(ErrorKind::limit_exceeded, {std::to_string(most + 1), std::to_string(most)},
               [&] { run(device, {.grid = {.units = most + 1}}, 1, write_positions); });
  constexpr std::uint64_t huge = std::uint64_t{1} << 32U;
  expect_error(ErrorKind::limit_exceeded, {"4294967296", std::to_string(most)},
               [&] { run(device, {.grid = {.units = {huge, huge}}}, 1, write_positions); });
  expect_error(ErrorKind::limit_exceeded, {"2^63 units or more"},
               [&] { run(device, {.grid = {.cubes = {huge, huge}}}, 1, write_positions); });
}

}  // namespace
}  // namespace cubist::test
