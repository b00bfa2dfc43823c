// What `check` finds in asynchronous kernels. Each has one step that can be left out: with it the
// kernel is clean, and without it the fault is reported.

#include "async/tensors.hpp"

namespace cubist::test {
namespace {

using Sloppy = std::function<void(const Tensor<Number>& matrix, bool is_careful)>;

void expect_found(const Grid& grid, const Phrases& phrases, const Sloppy& kernel) {
  const Device device = Device::open("check", {.plane_size = 32});
  const AnyTensor matrix = tensor_of(device, type_of<F16>, {64, 64}, Ints(4096, 1));
  const auto attempt = [&](bool is_careful) {
    run_tensors(device, grid, {matrix},
                [&](const Tensors& tensors) { kernel(tensors[0], is_careful); });
  };
  EXPECT_NO_THROW(attempt(true));
  expect_error(ErrorKind::check_failed, phrases, [&] { attempt(false); });
}

constexpr TileShape square{{Element::f16}, 64, 64};

void use(const Tensor<Number>& matrix, const Number& value) {
  if_ (value == 12) matrix[{0, 0}] = cast(matrix.element_type(), value);
}

/// The cube's first unit starts to load the whole matrix.
TransactionBarrier start_load(const SharedTile& tile, const Tensor<Number>& matrix) {
  const TransactionBarriers landed(1, 1);
  sync_cube();
  if_ (unit_pos() == 0) {
    landed[0].arrive_expecting(tile.bytes());
    load_box(tile, matrix, {0, 0}, landed[0]);
  }
  return landed[0];
}

TEST(MissingWait, ForACopy) {
  expect_found({}, {"a race", "a copy by unit 0", "wait_copies()"},
               [](const auto& matrix, bool is_careful) {
                 const auto stage = shared<Vec<F16, 2>>(2);
                 for (int k = 0; k < 2; ++k) {
                   copy_async(stage[k], matrix.data().template as<Vec<F16, 2>>()[100 + k]);
                   commit_copies();
                 }
                 wait_copies(is_careful ? 0 : 1);
                 use(matrix, cast<Number>(stage[0][0] + stage[1][0]));
               });
}

TEST(MissingWait, ForABoxLoad) {
  expect_found({.units = 64}, {"a race", "a box load", "wait() on its barrier"},
               [](const auto& matrix, bool is_careful) {
                 const SharedTile tile(square);
                 const TransactionBarrier landed = start_load(tile, matrix);
                 if (is_careful) landed.wait(0);
                 sync_cube();
                 use(matrix, tile.at(unit_pos(), 3)[0]);
               });
}

TEST(MissingWait, ForABoxStoreBeforeItsMemoryIsReusedOrGone) {
  for (const bool reuses : {true, false}) {
    const Phrases phrases{"a box store by unit 0",
                          reuses ? "wait_box_reads()" : "after that has ended"};
    expect_found({}, phrases, [=](const auto& matrix, bool is_careful) {
      const SharedTile tile(square);
      start_load(tile, matrix).wait(0);
      store_box(matrix, {0, 0}, tile);
      commit_box_stores();
      if (is_careful) wait_box_reads();
      if (reuses) tile.at(0, 0) = 2;
    });
  }
}

TEST(MissingWait, ForAProduct) {
  const std::array<Phrases, 3> phrases{{{"reads a WarpgroupMatrix", "warpgroup_wait()"},
                                        {"writes a WarpgroupMatrix", "warpgroup_wait()"},
                                        {"a race", "a product by the plane", "warpgroup_wait()"}}};
  for (std::size_t touched = 0; touched < phrases.size(); ++touched) {
    expect_found({.units = 128}, phrases[touched], [=](const auto& matrix, bool is_careful) {
      const SharedTile tile(square);
      start_load(tile, matrix).wait(0);
      WarpgroupMatrix<F32> sums(64);
      WarpgroupMatrix<F16> left(64);
      warpgroup_multiply(sums, left, tile);
      warpgroup_wait(is_careful ? 0 : 1);
      sync_cube();
      if (touched == 0) use(matrix, cast<Number>(sums[5][0]));
      if (touched == 1) left[2] = 1;
      if (touched == 2) {
        if_ (unit_pos() == 0) tile.at(0, 0) = 2;
      }
      warpgroup_wait();
    });
  }
}

TEST(MissingFence, BetweenStoresAndAProduct) {
  expect_found({.units = 128}, {"may miss", "fence_async()"}, [](const auto&, bool is_careful) {
    const SharedTile tile(square);
    WarpgroupMatrix<F16>(64).store(tile);
    if (is_careful) fence_async();
    sync_cube();
    WarpgroupMatrix<F32> sums(64);
    warpgroup_multiply(sums, tile, tile);
    warpgroup_wait();
  });
}

TEST(MissingBarrier, AfterBarriersAreMade) {
  expect_found({.units = 64}, {"a race", "sync_cube()"}, [](const auto&, bool is_careful) {
    const TransactionBarriers barriers(1, 64);
    if (is_careful) sync_cube();
    barriers[0].arrive();
  });
}

TEST(MissingBarrier, BeforeAndAfterReachingIntoACube) {
  for (const bool is_first : {true, false}) {
    expect_found({.cubes = 2},
                 {is_first ? "may not have started" : "after that has ended", "Cluster::sync()"},
                 [=](const auto&, bool is_careful) {
                   const Cluster cluster(2);
                   const auto slot = shared<I32>(1);
                   if (is_careful || !is_first) cluster.sync();
                   cluster.store(slot[0], 1 - cluster.rank(), 7);
                   if (is_careful || is_first) cluster.sync();
                 });
  }
}

TEST(Deadlock, SaysWhatABarrierLacks) {
  expect_found({.units = 32},
               {"a deadlock", "phase 0 of barrier 0", "1 of 1 arrivals", "128 more bytes"},
               [](const auto& matrix, bool is_careful) {
                 const SharedTile tile(square);
                 const TransactionBarriers landed(1, 1);
                 sync_cube();
                 if_ (unit_pos() == 0) {
                   landed[0].arrive_expecting(tile.bytes() + (is_careful ? 0 : 128));
                   load_box(tile, matrix, {0, 0}, landed[0]);
                 }
                 landed[0].wait(0);
               });
  expect_found({.units = 64}, {"a deadlock", "96 units"},
               [](const auto&, bool is_careful) { NamedBarrier(1, is_careful ? 64 : 96).sync(); });
  expect_found({.units = 384}, {"a deadlock", "registers"}, [](const auto&, bool is_careful) {
    if_ (warpgroup_pos() == 2) {
      set_max_registers(40);
    } else {
      set_max_registers(is_careful ? 232 : 240);
    }
  });
}

TEST(Phase, TakesNoMoreThanTheHardwareCounts) {
  expect_found({.units = 32}, {"unit 1", "has all its 1 arrivals"},
               [](const auto& matrix, bool is_careful) {
                 const SharedTile tile(square);
                 const TransactionBarriers landed(1, is_careful ? 2 : 1);
                 sync_cube();
                 if_ (unit_pos() < 2) {
                   const Index first = unit_pos() * 32;
                   landed[0].arrive_expecting(tile.bytes() / 2);
                   load_box(tile.rows(first, 32), matrix, {first, 0}, landed[0]);
                 }
                 landed[0].wait(0);
               });
  expect_found({.units = 1}, {"1048576 bytes", "at most 1048575"},
               [](const auto&, bool is_careful) {
                 const TransactionBarriers landed(1, 1);
                 sync_cube();
                 landed[0].arrive_expecting((1 << 20) - (is_careful ? 1 : 0));
               });
}

TEST(Tile, MustStartWhereItsSwizzleDoes) {
  expect_found({}, {"starts at byte 512", "multiple of 1024"},
               [](const auto& matrix, bool is_careful) {
                 start_load(SharedTile(square).rows(is_careful ? 8 : 4, 8), matrix).wait(0);
               });
}

}  // namespace
}  // namespace cubist::test
