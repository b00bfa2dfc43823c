// Copies by units, and box copies.

#include "async/tensors.hpp"

namespace cubist::test {
namespace {

int identity(int k) { return k; }

DEVICE_TEST(CopyAsync, FillsAPipelineAndGivesZerosPastTheEnd) {
  const Trial trial{.in = tabulate(4 * 32 * 4 - 8, identity), .grid = {.units = 32}};
  const Ints expected =
      tabulate(4 * 32, [](int k) { return k / 32 == 3 && k % 32 < 2 ? 0 : (4 * (k ^ 31)) + 3; });
  expect_outputs(device, trial, expected, [](Input in, Output out) {
    const auto vectors = in.as<Vec<I32, 4>>();
    const auto stages = shared<Vec<I32, 4>>(2 * 32);
    const auto start = [&](const Index& step) {
      if_ (step < 4)
        copy_async(stages[(step % 2 * 32) + unit_pos()], vectors[(step * 32) + unit_pos()]);
      commit_copies();
    };
    start(0);
    for (const Index step : range(4)) {
      start(step + 1);
      wait_copies(1);
      sync_cube();
      out[(step * 32) + unit_pos()] = stages[(step % 2 * 32) + (unit_pos() ^ 31)][3];
      sync_cube();
    }
  });
}

DEVICE_TEST(CopyAsync, TakesEverySizeAndAlignment) {
  for (const int width : {1, 2, 4, 8, 16}) {
    for (const int skipped : {0, 1}) {
      const AnyTensor whole = tensor_of(device, type_of<I16>, {130}, tabulate(130, identity));
      const AnyBuffer out = device.zeros(type_of<I16>, 128);
      run_on(device, {.grid = {.units = 128 / width}},
             {whole.buffer().subbuffer(skipped, 128), out}, width,
             [&](const NumberSlices& buffers) {
               const auto stage = shared<Numbers>(buffers[0].element_type(), 128 / width);
               copy_async(stage[unit_pos()], buffers[0][unit_pos()]);
               commit_copies();
               wait_copies();
               buffers[1][unit_pos()] = stage[unit_pos()];
             });
      expect_same(ints_of(device, {out, {128}}), tabulate(128, [&](int k) { return k + skipped; }));
    }
  }
}

DEVICE_TEST(CopyAsync, NeedsElementsOfTheRightMemory) {
  expect_refused(device, ErrorKind::invalid_kernel, {"element of a shared array"},
                 [](Input in, Output out) {
                   blame_next_line();
                   copy_async(out[0], in[0]);
                 });
  expect_refused(device, ErrorKind::invalid_kernel, {"element of a buffer"}, [](Input in, Output) {
    const I32 copy = in[0];
    blame_next_line();
    copy_async(shared<I32>(1)[0], copy);
  });
}

DEVICE_TEST(SharedTile, HoldsEachElementInItsOwnPlace) {
  for (const int columns : {8, 16, 32, 96}) {
    expect_outputs(
        device, {.grid = {.units = 16}}, tabulate(16 * columns, identity), [=](Input, Output out) {
          const SharedTile tile({type_of<I32>, 16, columns});
          for (const Index column : range(columns)) {
            tile.at(unit_pos(), column) = cast<Number>(cast<I32>((unit_pos() * columns) + column));
          }
          sync_cube();
          const SharedTile half = tile.rows(unit_pos() / 8 * 8, 8);
          for (const Index column : range(0, columns, 2)) {
            const Vec<I32> pair = cast<I32>(half.at(unit_pos() % 8, column, 2));
            for (int lane = 0; lane < 2; ++lane)
              out[(unit_pos() * columns) + column + lane] = pair[lane];
          }
        });
  }
  expect_refused(device, ErrorKind::invalid_kernel, {"12 by 16 of F16"}, [](Input, Output) {
    blame_next_line();
    const SharedTile tile({type_of<F16>, 12, 16});
  });
}

/// Loads a tile at `{row, column}` of the first tensor, and writes its elements to the second.
void load_tile(const Tensors& tensors, const TileShape& shape, int row, int column) {
  const SharedTile tile(shape);
  const TransactionBarriers landed(1, 1);
  sync_cube();
  if_ (unit_pos() == 0) {
    landed[0].arrive_expecting(tile.bytes());
    load_box(tile, tensors[0], {row, column}, landed[0]);
  }
  landed[0].wait(0);
  for (const Index k : range(unit_pos(), shape.rows * shape.columns, cube_dim())) {
    tensors[1].data()[k] = tile.at(k / shape.columns, k % shape.columns)[0];
  }
}

DEVICE_TEST(BoxCopy, LoadsEverySwizzleAndGivesZerosOutside) {
  SKIP_WITHOUT(box_copies);
  for (const Type type : {type_of<I8>, type_of<BF16>, type_of<F32>, type_of<F64>}) {
    for (const int row_bytes : {32, 64, 128, 256}) {
      const int columns = row_bytes / static_cast<int>(type.bytes());
      const int left = -16 / static_cast<int>(type.bytes());
      const auto value = [](int k) { return (k * 7 % 101) + 1; };
      const AnyTensor in =
          tensor_of(device, type, {11, 48}, tabulate(11 * 48, value)).slice(1, 0, 21);
      const AnyTensor out(device.empty(type, std::size_t{16} * columns), {16, columns});
      run_tensors(device, {.units = 64}, {in, out}, [&](const Tensors& tensors) {
        load_tile(tensors, {type, 16, columns}, -2, left);
      });
      expect_same(ints_of(device, out), tabulate(16 * columns, [&](int k) {
                    const int row = (k / columns) - 2;
                    const int column = (k % columns) + left;
                    return row >= 0 && row < 11 && column >= 0 && column < 21
                               ? value((row * 48) + column)
                               : 0;
                  }));
    }
  }
}

DEVICE_TEST(BoxCopy, LoadsARepeatedRow) {
  SKIP_WITHOUT(box_copies);
  const AnyTensor in =
      tensor_of(device, type_of<I32>, {8}, tabulate(8, identity)).broadcast({8, 8});
  const AnyTensor out(device.empty(type_of<I32>, 64), {8, 8});
  run_tensors(device, {.units = 32}, {in, out},
              [](const Tensors& tensors) { load_tile(tensors, {type_of<I32>, 8, 8}, 0, 0); });
  expect_same(ints_of(device, out), tabulate(64, [](int k) { return k % 8; }));
}

DEVICE_TEST(BoxCopy, MovesADenseBoxOfFiveAxesAndClipsTheStore) {
  SKIP_WITHOUT(box_copies);
  const AnyTensor in = tensor_of(device, type_of<I32>, {2, 2, 3, 2, 8}, tabulate(192, identity));
  const AnyTensor out = tensor_of(device, type_of<I32>, {2, 1, 3, 2, 8}, Ints(96, unwritten));
  run_tensors(device, {}, {in, out}, [](const Tensors& tensors) {
    const DenseBox box(shared<I32>(32), {2, 1, 2, 2, 4});
    const TransactionBarriers landed(1, 1);
    landed[0].arrive_expecting(32 * 4);
    load_box(box, tensors[0], {0, 1, 1, 0, 4}, landed[0]);
    landed[0].wait(0);
    store_box(tensors[1], {0, 0, 2, 0, 4}, box);
    commit_box_stores();
    wait_box_writes();
    tensors[1].data()[0] = tensors[1].data()[36];
  });
  expect_same(ints_of(device, out), tabulate(96, [](int k) {
                const bool is_stored = k / 16 % 3 == 2 && k % 8 >= 4;
                if (k == 0) return 68;
                return is_stored ? (k / 48 * 96) + 64 + (k % 16) : unwritten;
              }));
}

DEVICE_TEST(BoxCopy, RefusesATensorThatTheEngineCannotTake) {
  SKIP_WITHOUT(box_copies);
  const AnyTensor whole = tensor_of(device, type_of<I32>, {8, 12}, tabulate(96, identity));
  const AnyTensor out = tensor_of(device, type_of<I32>, {8, 8}, Ints(64, unwritten));
  const auto expect_need = [&](const AnyTensor& in, const Phrases& phrases) {
    EXPECT_FALSE(takes_box_loads(in));
    expect_error(ErrorKind::invalid_argument, phrases, [&] {
      run_tensors(device, {}, {in, out},
                  [](const Tensors& tensors) { load_tile(tensors, {type_of<I32>, 8, 8}, 0, 0); });
    });
  };
  EXPECT_TRUE(takes_box_loads(whole));
  expect_need(whole.reshape({16, 6}), {"multiples of 16 bytes", "strides {6, 1}"});
  expect_need(whole.permute({1, 0}).slice(0, 0, 1), {"a last stride of 1"});
  expect_need(whole.slice(1, 1, 8), {"a start at", "4 bytes past"});
  expect_need(whole.slice(0, 0, 0), {"extents from 1", "{0, 12}"});
  EXPECT_FALSE(takes_box_stores(out.slice(1, 0, 7)));
  expect_error(ErrorKind::invalid_argument, {"rows of a multiple of 16 bytes", "{8, 7}"}, [&] {
    run_tensors(device, {}, {out.slice(1, 0, 7)}, [](const Tensors& tensors) {
      store_box(tensors[0], {0, 0}, SharedTile({type_of<I32>, 8, 8}));
    });
  });
  expect_same(ints_of(device, out), Ints(64, unwritten));
}

DEVICE_TEST(BoxCopy, AMisalignedCornerLeavesTheDeviceUsable) {
  SKIP_WITHOUT(box_copies);
  const AnyTensor in = tensor_of(device, type_of<I32>, {8, 12}, Ints(96, 5));
  const AnyTensor out = tensor_of(device, type_of<I32>, {8, 8}, Ints(64, unwritten));
  const auto load = [&] {
    run_tensors(device, {}, {in, out},
                [](const Tensors& tensors) { load_tile(tensors, {type_of<I32>, 8, 8}, 0, 1); });
  };
  expect_error(ErrorKind::check_failed, {"a box starts at 1", "multiple of 16 bytes"}, load);
  expect_same(ints_of(device, out), Ints(64, 0));
}

DEVICE_TEST(BoxCopy, AStoreBeforeTheTensorIsAnError) {
  SKIP_WITHOUT(box_copies);
  const AnyTensor out = tensor_of(device, type_of<I32>, {8, 8}, Ints(64, unwritten));
  expect_error_at_line(ErrorKind::check_failed, {"a box store starts at -2"}, [&] {
    run_tensors(device, {}, {out}, [](const Tensors& tensors) {
      const SharedTile tile({type_of<I32>, 8, 8});
      blame_next_line();
      store_box(tensors[0], {I32(-2), 0}, tile);
      commit_box_stores();
      wait_box_writes();
    });
  });
  expect_same(ints_of(device, out), Ints(64, unwritten));
}

DEVICE_TEST(BoxCopy, AMisalignedStageLeavesTheDeviceUsable) {
  SKIP_WITHOUT(box_copies);
  const AnyTensor in = tensor_of(device, type_of<I32>, {4}, Ints(4, 5));
  const AnyTensor out = tensor_of(device, type_of<I32>, {4}, Ints(4, unwritten));
  const auto load = [&] {
    run_tensors(device, {.units = 1}, {in, out}, [](const Tensors& tensors) {
      const auto stage = shared<I32>(8);
      const TransactionBarriers landed(1, 1);
      sync_cube();
      landed[0].arrive_expecting(16);
      load_box(DenseBox(stage.subslice(1, 4), {4}), tensors[0], {0}, landed[0]);
      landed[0].wait(0);
      for (int k = 0; k < 4; ++k) tensors[1][{k}] = cast<Number>(stage[k]);
    });
  };
  expect_error(ErrorKind::check_failed, {"of a box is misaligned", "multiple of 128"}, load);
  if (!is_interpreter(device)) expect_same(ints_of(device, out), Ints(4, 5));
}

/// Each cube loads two tiles on one barrier, the second with the given indices, and reads the
/// first. In a cluster, its first cube loads for both.
Ints load_two_tiles(const Device& checked, int tile, int barrier, bool in_cluster) {
  const Device device = Device::open(checked.properties().name, {.checks = Checks::silent});
  const AnyTensor in = tensor_of(device, type_of<I32>, {8, 8}, Ints(64, 5));
  const AnyTensor places = tensor_of(device, type_of<I32>, {2}, {tile, barrier});
  const AnyTensor out = tensor_of(device, type_of<I32>, {2}, Ints(2, unwritten));
  run_tensors(device, {.cubes = 2, .units = 32}, {in, places, out}, [=](const Tensors& tensors) {
    const auto place = [&](int k) { return cast<Index>(tensors[1].data()[k]); };
    const SharedTiles tiles(2, {type_of<I32>, 8, 8});
    const TransactionBarriers landed(2, 1);
    const Cluster cluster(in_cluster ? 2 : 1);
    cluster.sync();
    if_ (unit_pos() == 0) {
      landed[0].arrive_expecting(2 * 256);
      if_ (cluster.rank() == 0) {
        BoxLoadOptions options;
        if (in_cluster) options = {.multicast = 3};
        load_box(tiles[0], tensors[0], {0, 0}, landed[0], options);
        load_box(tiles[place(0)], tensors[0], {0, 0}, landed[place(1)], options);
      }
    }
    landed[0].wait(0);
    if_ (unit_pos() == 0) tensors[2].data()[cube_pos()] = tiles[0].at(7, 7)[0];
    cluster.sync();
  });
  return ints_of(device, out);
}

DEVICE_TEST(BoxCopy, ALoadIntoATileOutOfRangeStillEndsItsPhase) {
  SKIP_WITHOUT(box_copies);
  for (const bool in_cluster : {false, true}) {
    for (const int tile : {1, 2, 1000})
      expect_same(load_two_tiles(device, tile, 0, in_cluster), {5, 5});
  }
}

DEVICE_TEST(BoxCopy, AWaitForALoadWhoseBarrierIsOutOfRangeIsAnError) {
  SKIP_WITHOUT(box_copies);
  const auto wait_in_vain = [&] {
    try {
      load_two_tiles(device, 1, 2, false);
    } catch (const Error& error) {
      std::_Exit(error.kind() ==
                         (is_interpreter(device) ? ErrorKind::check_failed : ErrorKind::device_lost)
                     ? 0
                     : 2);
    }
  };
  // A GPU's context does not survive it.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(wait_in_vain(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace cubist::test
