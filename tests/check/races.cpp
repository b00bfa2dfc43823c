#include "check/checked.hpp"

namespace cubist::test {
namespace {

constexpr Grid two_planes{.units = 64};

TEST(Races, ReadOfANeighboursWriteInSharedMemory) {
  expect_fault({.grid = two_planes},
               {"a race: unit 0 of cube 0 reads element 1 of the shared array of races.cpp",
                "while unit 1 of cube 0 writes it", "sync_plane() or sync_cube()",
                ": ReadOfANeighboursWriteInSharedMemory: "},
               [](Input, Output out) {
                 auto tile = shared<I32>(64);
                 cite_next_line();
                 tile[unit_pos()] = 1;
                 blame_next_line();
                 out[unit_pos()] = tile[unit_pos() ^ 1];
               });
}

// The reader runs first here, so its read is also of unwritten memory. The cause comes first.
TEST(Races, ReadBeforeALaterPlanesWrite) {
  expect_fault({.grid = two_planes},
               {"unit 32 of cube 0 writes", "while unit 0 of cube 0 reads", "put sync_cube()"},
               [](Input, Output out) {
                 auto tile = shared<I32>(64);
                 blame_next_line();
                 tile[unit_pos()] = 1;
                 cite_next_line();
                 out[unit_pos()] = tile[unit_pos() ^ 32];
               });
}

TEST(Races, MissingBarrierAtTheEndOfALoop) {
  expect_fault({.grid = two_planes}, {"a race", "reads it"}, [](Input, Output out) {
    auto tile = shared<I32>(64);
    for (I32 trip : range(I32(2))) {
      blame_next_line();
      tile[unit_pos()] = trip;
      sync_cube();
      cite_next_line();
      out[unit_pos()] = tile[unit_pos() ^ 1];
    }
  });
}

TEST(Races, WritesOfOneValueByTwoUnits) {
  expect_fault({.grid = {.units = {2, 3}}},
               {"unit {1, 0} of cube 0 writes element 7 of buffer argument 2",
                "while unit {0, 0} of cube 0 writes it"},
               [](Input, Output out) {
                 blame_next_line();
                 out[7] = 1;
               });
}

TEST(Races, BetweenCubesWhateverTheBarriers) {
  expect_fault({.grid = {.cubes = {2, 2, 2}}},
               {"cube {1, 1, 1} reads", "cube {1, 0, 0} writes", "no barrier orders two cubes"},
               [](Input, Output out) {
                 cite_next_line();
                 out[cube_pos()] = 1;
                 sync_storage();
                 blame_next_line();
                 if_ (cube_pos() == 7) out[8] = out[1];
               });
}

TEST(Races, SyncCubeDoesNotOrderBuffersButSyncStorageDoes) {
  const auto swap_halves = [](void (*barrier)(Location)) {
    return [=](Input, Output out) {
      out[unit_pos()] = cast<I32>(unit_pos());
      barrier(Location::current());
      blame_next_line();
      out[unit_pos() + 64] = out[unit_pos() ^ 32];
    };
  };
  expect_fault({.grid = two_planes}, {"put sync_storage()"}, swap_halves(sync_cube));
  expect_outputs(open_check(), {.grid = two_planes},
                 tabulate(128, [](int k) { return k < 64 ? k : (k - 64) ^ 32; }),
                 swap_halves(sync_storage));
}

TEST(Races, SyncPlaneOrdersOnlyItsPlane) {
  const auto swap_fours = [](Input, Output out) {
    auto tile = shared<I32>(16);
    out[unit_pos()] = cast<I32>(unit_pos());
    sync_plane();
    tile[unit_pos()] = out[unit_pos() ^ 4];
    sync_plane();
    out[unit_pos()] = tile[unit_pos() ^ 4];
  };
  const Trial trial{.grid = {.units = 16}};
  for (const int size : {8, 16, 64}) {
    expect_outputs(open_check(size), trial, tabulate(16, [](int k) { return k; }), swap_fours);
  }
  expect_error(ErrorKind::check_failed, {"a race"},
               [&] { run(open_check(4), trial, 16, swap_fours); });
}

TEST(Races, SyncPlaneOrdersOnlyTheUnitsThatReachIt) {
  const auto read_from = [](int writer) {
    return [=](Input, Output out) {
      if_ (unit_pos() == writer) out[0] = 5;
      if_ (unit_pos() < 2) sync_plane();
      if_ (unit_pos() == 1 || unit_pos() == 2) sync_plane();
      blame_next_line();
      if_ (unit_pos() == 2) out[1] = out[0];
    };
  };
  const Trial trial{.grid = {.units = 4}};
  expect_outputs(open_check(), trial, {5, 5}, read_from(0));  // through unit 1
  expect_fault(trial, {"while unit 3 of cube 0 writes"}, read_from(3));
}

// Only two reads are remembered for a byte, so they must be the right two.
TEST(Races, WriteAfterManyReadsOfWhichOnlyTheLatestAreOrdered) {
  expect_fault({.grid = two_planes}, {"while unit 0 of cube 0 reads"}, [](Input, Output out) {
    out[unit_pos() + 1] = out[0];
    sync_plane();
    blame_next_line();
    if_ (unit_pos() == 63) out[0] = 1;
  });
  expect_fault({.grid = {.cubes = 2, .units = 64}}, {"of cube 0 reads"}, [](Input, Output out) {
    out[absolute_pos() + 1] = out[0];
    sync_storage();
    blame_next_line();
    if_ (absolute_pos() == 127) out[0] = 1;
  });
}

TEST(Races, AreFoundByTheByte) {
  const auto write_bytes = [](int byte) {
    return [=](Input, Output out) {
      if_ (unit_pos() == 0) out.as<Vec<I32, 2>>()[0] = 0;
      blame_next_line();
      if_ (unit_pos() > 0) out.as<U8>()[unit_pos() - 1 + byte] = 1;
    };
  };
  const Trial trial{.grid = {.units = 5}};
  expect_outputs(open_check(), trial, {0, 0, 0x01010101}, write_bytes(8));
  expect_fault(trial, {"unit 1 of cube 0 writes element 7"}, write_bytes(7));
}

TEST(Races, LanesOfOneVectorAreSeparate) {
  expect_outputs(open_check(), {.grid = {.units = 4}}, {0, 1, 2, 3}, [](Input, Output out) {
    out.as<Vec<I32, 4>>()[0][unit_pos()] = cast<I32>(unit_pos());
  });
}

void copy(Slice<const I32> from, Slice<I32> to) { to[absolute_pos()] = from[absolute_pos()]; }

TEST(Races, ThroughOverlappingArguments) {
  const Device device = open_check();
  const Buffer<int> numbers = device.upload({1, 2, 3, 4});
  launch<copy>(device, {.units = 4}, numbers, numbers);
  launch<copy>(device, {.units = 2}, numbers.subbuffer(0, 2), numbers.subbuffer(2, 2));
  launch<copy>(device, {.units = 1}, numbers.subbuffer(3, 1), numbers.subbuffer(0, 1));
  EXPECT_EQ(numbers.read(), (Ints{2, 2, 1, 2}));
  launch<copy>(device, {.units = 3}, numbers.subbuffer(1, 3), numbers);
  expect_error(ErrorKind::check_failed, {"copy: a race", "element 1 of buffer argument 2"},
               [&] { device.sync(); });
  EXPECT_EQ(numbers.read().size(), 4U);
}

TEST(Races, EachCubeHasItsOwnSharedMemory) {
  expect_outputs(open_check(), {.grid = {.cubes = 3, .units = 2}}, {0, 0, 1, 1, 2, 2},
                 [](Input, Output out) {
                   auto tile = shared<I32>(2);
                   tile[unit_pos()] = cast<I32>(cube_pos());
                   sync_cube();
                   out[absolute_pos()] = tile[unit_pos() ^ 1];
                 });
}

}  // namespace
}  // namespace cubist::test
