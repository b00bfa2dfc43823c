// Products of warpgroups. The factors are small whole numbers, so every sum is exact.

#include <set>
#include <sstream>

#include <cubist/compile.hpp>

#include "async/tensors.hpp"

namespace cubist::test {
namespace {

enum class Left { tile, transposed_tile, registers };

struct Product {
  Type a;
  Type b = a;
  int columns = 64;
  int depth = 64;
  Left left = Left::tile;
  bool b_is_transposed = true;
  bool unchecked = true;
};

int a_at(int row, int k) { return ((row * 5) + (k * 3) + (row * k / 7)) % 7; }
int b_at(int k, int column) { return ((column * 3) + k + (column * k / 5)) % 4; }

/// Fills a tile from a matrix, or from its transpose.
SharedTile tile_from(const Tensor<Number>& matrix, Type type, int rows, int columns,
                     bool transpose) {
  const SharedTile tile(transpose ? TileShape{type, columns, rows}
                                  : TileShape{type, rows, columns});
  for (const Index k : range(unit_pos(), rows * columns, cube_dim())) {
    const Index row = k / columns;
    const Index column = k % columns;
    (transpose ? tile.at(column, row) : tile.at(row, column)) = cast(type, matrix[{row, column}]);
  }
  return tile;
}

/// The second of two warpgroups adds the product twice to what it first replaces.
void multiply(const Tensors& tensors, const Product& product) {
  const bool is_across = product.left == Left::transposed_tile;
  const SharedTile a = tile_from(tensors[0], product.a, 64, product.depth, is_across);
  const SharedTile b =
      tile_from(tensors[1], product.b, product.depth, product.columns, product.b_is_transposed);
  fence_async();
  sync_cube();
  if_ (warpgroup_pos() == 0) {
    set_max_registers(24);
    return;
  }
  WarpgroupMatrix<Number> sums(tensors[2].element_type(), product.columns);
  for (int k = 0; k < sums.size(); ++k) sums[k] = 99;
  std::optional<WarpgroupMatrix<Number>> held;
  if (product.left == Left::registers) held.emplace(product.a, product.depth).load(a);
  const TileOperand right = product.b_is_transposed ? transposed(b) : b;
  for (const Index round : range(2)) {
    if (held) {
      warpgroup_multiply(sums, *held, right, {.accumulate = round > 0});
    } else {
      warpgroup_multiply(sums, is_across ? transposed(a) : a, right, {.accumulate = round > 0});
    }
  }
  warpgroup_wait();
  for (int k = 0; k < sums.size(); ++k) {
    for (int lane = 0; lane < 2; ++lane)
      tensors[2][{sums.row(k), sums.column(k) + lane}] = sums[k][lane];
  }
}

void expect_product(const Device& device, const Product& product) {
  const auto [columns, depth] = std::pair(product.columns, product.depth);
  SCOPED_TRACE(product.a.name() + " 64x" + std::to_string(columns) + "x" + std::to_string(depth) +
               " left " + std::to_string(static_cast<int>(product.left)) +
               (product.b_is_transposed ? ", b transposed" : ""));
  const Type sum = product.a.is_float() ? type_of<F32> : type_of<I32>;
  const AnyTensor a = tensor_of(device, type_of<I32>, {64, depth}, tabulate(64 * depth, [&](int k) {
                                  return a_at(k / product.depth, k % product.depth);
                                }));
  const AnyTensor b =
      tensor_of(device, type_of<I32>, {depth, columns}, tabulate(depth * columns, [&](int k) {
                  return b_at(k / product.columns, k % product.columns);
                }));
  const AnyTensor out(device.empty(sum, std::size_t{64} * columns), {64, columns});
  run_tensors(
      device, {.units = 256}, {a, b, out},
      [&](const Tensors& tensors) { multiply(tensors, product); }, product.unchecked);
  expect_same(ints_of(device, out), tabulate(64 * columns, [&](int at) {
                int total = 0;
                for (int k = 0; k < product.depth; ++k)
                  total += a_at(at / product.columns, k) * b_at(k, at % product.columns);
                return 2 * total;
              }));
}

DEVICE_TEST(WarpgroupProduct, TakesEveryElementFromTilesAndRegisters) {
  SKIP_WITHOUT(warpgroup_products);
  for (const Type type : {type_of<F16>, type_of<BF16>, type_of<Tf32>, type_of<E4M3>, type_of<E5M2>,
                          type_of<I8>, type_of<U8>}) {
    for (const Left left : {Left::tile, Left::registers}) {
      expect_product(device, {.a = type, .columns = 24, .left = left});
    }
  }
  expect_product(device,
                 {.a = type_of<E4M3>, .b = type_of<E5M2>, .columns = 8, .unchecked = false});
}

DEVICE_TEST(WarpgroupProduct, TakesEverySwizzleEitherWayRound) {
  SKIP_WITHOUT(warpgroup_products);
  for (const int size : {16, 32, 48, 128}) {
    expect_product(device, {.a = type_of<F16>, .columns = size, .depth = size});
    expect_product(device, {type_of<F16>, type_of<F16>, size, size, Left::transposed_tile, false});
  }
  expect_product(device, {type_of<BF16>, type_of<BF16>, 256, 32, Left::registers, false, false});
}

DEVICE_TEST(WarpgroupMatrix, LeavesThroughATileInEveryType) {
  SKIP_WITHOUT(box_copies);
  for (const Type type : {type_of<I8>, type_of<F16>, type_of<F32>}) {
    const auto value = [](int k) { return k * 11 % 127; };
    const AnyTensor in = tensor_of(device, type, {64, 384}, tabulate(64 * 384, value));
    const AnyTensor out(device.zeros(type, std::size_t{64} * 384), {64, 384});
    run_tensors(device, {.units = 128}, {in, out.slice(0, 0, 53)}, [&](const Tensors& tensors) {
      kernels::BoxWriter writer({type}, 0);
      WarpgroupMatrix<Number> strip(type, writer.columns());
      for (const Index first : range(0, 384, writer.columns())) {
        for (int k = 0; k < strip.size(); ++k) {
          for (int lane = 0; lane < strip.piece_type().width; ++lane) {
            strip[k][lane] = tensors[0][{strip.row(k), first + strip.column(k) + lane}];
          }
        }
        writer.write(tensors[1], {0, first}, strip);
      }
      kernels::BoxWriter::finish();
    });
    expect_same(ints_of(device, out),
                tabulate(64 * 384, [&](int k) { return k < 53 * 384 ? value(k) : 0; }));
  }
}

DEVICE_TEST(BoxWriter, SaysWhatIsWrongWithIt) {
  SKIP_WITHOUT(box_copies);
  expect_refused(device, ErrorKind::invalid_kernel, {"not 0 for each of 1"}, [](Input, Output) {
    blame_next_line();
    const kernels::BoxWriter writer({.element = type_of<F32>, .buffers = 0}, 0);
  });
  const AnyTensor line(device.zeros<float>(32), {32});
  expect_error(ErrorKind::invalid_kernel, {"a row and a column"}, [&] {
    run_tensors(device, {.units = 128}, {line}, [](const Tensors& tensors) {
      kernels::BoxWriter({type_of<F32>}, 0)
          .write(tensors[0], {0}, WarpgroupMatrix<Number>(type_of<F32>, 32));
    });
  });
}

void trade_registers(Comptime<bool> trades_back) {
  if_ (warpgroup_pos() == 0) set_max_registers(40);
  if_ (warpgroup_pos() != 0) set_max_registers(232);
  sync_cube();
  if (trades_back) set_max_registers(168);
}

TEST(SetMaxRegisters, GoesInTheDirectionThatEachWarpgroupNeeds) {
  const auto changes = [](bool trades_back) {
    std::istringstream words(
        compile<trade_registers>(target_named("sm_90"), {.units = 384}, trades_back).text);
    std::set<std::string> found;
    for (std::string word, count; words >> word;) {
      if (word.starts_with("setmaxnreg") && words >> count)
        found.insert(word.substr(11, 4) + count);
    }
    return found;
  };
  EXPECT_THAT(changes(false), testing::ElementsAre("dec.40;", "inc.232;"));
  EXPECT_THAT(changes(true), testing::ElementsAre("dec.168;", "dec.40;", "inc.168;", "inc.232;"));
}

DEVICE_TEST(SetMaxRegisters, NeedsABarrierBetweenTwoCalls) {
  SKIP_WITHOUT(warpgroup_products);
  const auto expect_invalid = [&](const Phrases& phrases, const IntKernel& kernel) {
    expect_error_at_line(ErrorKind::invalid_kernel, phrases,
                         [&] { run(device, {.grid = {.units = 384}}, 1, kernel); });
  };
  expect_invalid({"warpgroup 1", "without passing a barrier"}, [](Input, Output) {
    cite_next_line();
    if_ (warpgroup_pos() == 1) set_max_registers(80);
    sync_plane();
    blame_next_line();
    if_ (warpgroup_pos() != 0) set_max_registers(40);
  });
  expect_invalid({"warpgroup 0"}, [](Input, Output) {
    for ([[maybe_unused]] const Index trip : range(2)) {
      blame_next_line();
      set_max_registers(40);
    }
  });
  // These conditions exclude each other.
  run(device, {.grid = {.units = 384}}, 1, [](Input, Output) {
    if_ (cube_pos() == 0) set_max_registers(80);
    if_ (cube_pos() != 0) set_max_registers(40);
    NamedBarrier(warpgroup_pos() + 1, warpgroup_dim).sync();
    set_max_registers(32);
  });
}

DEVICE_TEST(WarpgroupProduct, SaysWhatIsWrongWithIt) {
  SKIP_WITHOUT(warpgroup_products);
  const auto expect_invalid = [&](int units, const Phrases& phrases, const IntKernel& kernel) {
    expect_error_at_line(ErrorKind::invalid_kernel, phrases,
                         [&] { run(device, {.grid = {.units = units}}, 1, kernel); });
  };
  const auto product = [](const TileShape& a, const TileShape& b) {
    return [=](Input, Output) {
      WarpgroupMatrix<F32> sums(32);
      const SharedTile left(a);
      const SharedTile right(b);
      blame_next_line();
      warpgroup_multiply(sums, left, right);
    };
  };
  const Type f16 = type_of<F16>;
  const Type fp8 = type_of<E4M3>;
  expect_invalid(128, {"64 by 32 of F16 times 16 by 32 of F16", "shapes do not match"},
                 product({f16, 64, 32}, {f16, 16, 32}));
  expect_invalid(128, {"do not multiply these"}, product({f16, 64, 32}, {type_of<BF16>, 32, 32}));
  expect_invalid(128, {"right one must be"}, product({fp8, 64, 32}, {fp8, 32, 32}));
  expect_invalid(192, {"a multiple of 128 units", "not 192"},
                 product({f16, 64, 32}, {f16, 32, 32}));
  expect_invalid(128, {"every unit of the warpgroup", "plane_pos()", "warpgroup_pos()"},
                 [](Input, Output) {
                   cite_next_line();
                   if_ (plane_pos() == 0) {
                     blame_next_line();
                     warpgroup_wait();
                   }
                 });
  expect_invalid(128, {"the same for every unit of the warpgroup"}, [&](Input, Output) {
    WarpgroupMatrix<F32> sums(16);
    const SharedTiles tiles(4, {f16, 64, 16});
    const SharedTile own = tiles[plane_pos()];
    blame_next_line();
    warpgroup_multiply(sums, own, own.rows(0, 16));
  });
}

}  // namespace
}  // namespace cubist::test
