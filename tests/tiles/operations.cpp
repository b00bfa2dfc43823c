// What the fuzzer's small integers cannot show.

#include <cmath>

#include <cubist/compile.hpp>

#include "support/every_device.hpp"
#include "support/run.hpp"
#include "support/tiles.hpp"

namespace cubist::test {
namespace {

DEVICE_TEST(TileOperations, KeepTheInfinitiesOfNarrowFloats) {
  if (!device.properties().target.guarantees.special_values)
    GTEST_SKIP() << "the device may lose infinities";
  const Reals values{INFINITY, -INFINITY, 57344, 0x1p-16, 1, 0, -2, 3};
  constexpr std::array<std::uint8_t, 8> bits{0x7C, 0xFC, 0x7B, 0x01, 0x3C, 0, 0xC0, 0x42};
  const AnyBuffer buffer = device.empty(type_of<E5M2>, bits.size());
  buffer.write_bytes(std::as_bytes(std::span(bits)));
  const AnyTensor in(buffer, {1, 8});
  for (const Tiling& tiling : tilings_for(device, type_of<E5M2>)) {
    const AnyBuffer out = device.zeros(type_of<F32>, 8);
    run_tiles(device, tiling, 1, {in, {out, {8, 1}}}, [](const TiledTensors& all) {
      store(all.out, {0, 0}, transposed(load(all.in[0], {1, 8}, {0, 0})));
    });
    EXPECT_EQ(read_reals(out), values) << tiling.name();
  }
}

DEVICE_TEST(TileOperations, RunEffectsOnceForEachElement) {
  for (const Tiling& tiling : tilings_for(device, type_of<F16>)) {
    const Buffer<int> counts = device.zeros<int>(24 * 40);
    run_tiles(device, tiling, 1, {{counts, {24, 40}}}, [](const TiledTensors& all) {
      const Slice<I32> memory = all.out.tensor().data().as<I32>();
      const auto count = [&](const I32& by, const Index& row, const Index& column) {
        memory[(row * 40) + column] += by;
        return by * 10;
      };
      const Tile tens = map(type_of<I32>, count, full<I32>({24, 40}, 1));
      sync_storage();
      store({type_of<I32>, {24, 40}, count}, {0, 0}, tens);
      sync_storage();
      store({type_of<I32>, {24, 40}, count}, {0, 0}, row_max(tens) * 10);
    });
    expect_same(counts.read(), tabulate(24 * 40, [](int k) { return k % 40 == 0 ? 111 : 11; }));
  }
}

/// Each element of a 16 x 32 output starts as its position, and must end as `expected` of that.
void expect_in_place(const Device& device,
                     const std::function<void(const TiledTensor<Number>&)>& kernel,
                     const std::function<int(int)>& expected) {
  for (const Tiling& tiling : tilings_for(device, type_of<F16>)) {
    SCOPED_TRACE(tiling.name());
    const Buffer<int> io = device.upload(tabulate(16 * 32, std::identity{}));
    run_tiles(device, tiling, 1, {{io, {16, 32}}},
              [&](const TiledTensors& all) { kernel(all.out); });
    expect_same(io.read(), tabulate(16 * 32, expected));
  }
}

DEVICE_TEST(TileOperations, OrderTheLoadsAndStoresOfOneTensor) {
  const auto kernel = [](const TiledTensor<Number>& io) {
    store(io, {0, 0}, load(io, {1, 32}, {0, 0}) + 1000);
    Tile sums = zeros<I32>({8, 32});
    for_tiles({tiles_down(io, {8, 32}, {0, 0})},
              [&](const Index& /*step*/, const Tile& rows) { sums += rows; });
    store(io, {1, 0}, sums);
  };
  expect_in_place(device, kernel,
                  [](int k) { return (k < 256 ? k : (2 * k) - 256) + (k % 256 < 32 ? 1000 : 0); });
}

DEVICE_TEST(TileOperations, TakeAPartOfATileAtAnyPosition) {
  const auto kernel = [](const TiledTensor<Number>& io) {
    const Tile whole = cast<I32>((row_indices(16) * 96) + column_indices(96));
    Tile sums = zeros<I32>({8, 8});
    Tile columns = zeros<I32>({16, 32});
    // The last position is past the edge.
    for (const Index j : range(1, 4)) {
      columns += load(whole, {16, 32}, {0, j}) + load(whole, {16, 32}, {j, 0});
      sums += load(whole, {8, 8}, {j, j});
    }
    store(io, {0, 0}, columns + load(sums, {1, 1}, {2, 3}));
  };
  expect_in_place(device, kernel,
                  [](int k) { return (2 * ((k / 32 * 96) + (k % 32))) + 96 + (10 * 96) + 11; });
}

/// `(a x b) x c`, where the result has `resident` columns and so does `a`.
void chain_in_slices(const TiledTensors& all, const Tiling& tiling, int resident) {
  const auto [rows, columns, depth] = std::tuple(tiling.rows, tiling.columns, tiling.depth);
  const Type sum_type = all.out.element_type();
  Tile first = zeros(sum_type, {rows, columns});
  for_tiles({tiles_across(all.in[0], {rows, depth}, {0, 0}),
             tiles_down(all.in[1], {depth, columns}, {0, 0})},
            [&](const Index& /*step*/, const Tile& a, const Tile& b) {
              multiply_accumulate(first, a, b);
            });
  Tile sums = zeros(sum_type, {rows, resident});
  for_tiles({tiles_down(all.in[2], {2 * depth, resident}, {0, 0})},
            [&](const Index& step, const Tile& c) {
              const Tile slice = load(first, {rows, 2 * depth}, {0, step});
              multiply_accumulate(sums, cast(c.element_type(), slice), c);
            });
  store(all.out, {0, 0}, sums);
}

DEVICE_TEST(TileOperations, ChainProductsInSlicesWithNoResidentOperand) {
  constexpr std::uint64_t size = 32;
  const AnyTensor ones(device.upload(std::vector(size * size, half(1))), {size, size});
  const Tiling tiling = tilings(device.properties().target, type_of<F16>,
                                {.resident_columns = size, .resident_operands = 0})
                            .back();
  const Buffer<float> out = device.zeros<float>(size * size);
  run_tiles(device, tiling, 1, {ones, ones, ones, {out, {size, size}}},
            [&](const TiledTensors& all) { chain_in_slices(all, tiling, size); });
  EXPECT_EQ(out.read(), std::vector<float>(size * size, size * size));
}

void multiply_columns(TiledTensor<const I8> a, TiledTensor<const I8> b, TiledTensor<I32> out,
                      Comptime<Tiling> tiling) {
  const TileScope scope(tiling);
  Tile sums = zeros<I32>({tiling->rows, tiling->columns});
  for_tiles({tiles_across(a, {tiling->rows, tiling->depth}, {0, 0}),
             tiles_down(b, {tiling->depth, tiling->columns}, {0, 0})},
            [&](const Index& /*step*/, const Tile& x, const Tile& y) {
              multiply_accumulate(sums, x, y);
            });
  store(out, {0, 0}, sums);
}

TEST(Tilings, LeaveRoomOnAmpereToCopyAColumnMajorOperand) {
  const Target target = target_named("sm_80");
  const AnyTensor bytes(placeholder(type_of<I8>, 512 * 512), {512, 512});
  const AnyTensor columns = bytes.permute({1, 0});
  const AnyTensor out(placeholder(type_of<I32>, 512 * 512), {512, 512});
  for (const Tiling& tiling : tilings(target, type_of<I8>)) {
    const CompiledKernel kernel =
        compile<multiply_columns>(target, {.units = tiling.units}, columns, columns, out, tiling);
    EXPECT_THAT(kernel.text, testing::HasSubstr("mma.sync")) << tiling.name();
  }
}

DEVICE_TEST(TileOperations, ReturnEarlyFromBodiesAndFunctions) {
  const auto kernel = [](const TiledTensor<Number>& io) {
    Tile sums = zeros<I32>({8, 32});
    for_tiles({tiles_down(io, {8, 32}, {0, 0})}, [&](const Index& step, const Tile& rows) {
      if_ (step == 0) return;
      sums += rows;
    });
    const auto negated_if_odd = [](const I32& x) -> I32 {
      if_ (x % 2 == 0) return x;
      return -x;
    };
    store(io, {0, 0}, map(negated_if_odd, sums));
  };
  expect_in_place(device, kernel, [](int k) {
    return k >= 256 ? k : k % 2 == 0 ? k + 256 : -k - 256;
  });
}

DEVICE_TEST(TileOperations, SwapAndMoveLikeOtherValues) {
  const auto kernel = [](const TiledTensor<Number>& io) {
    Tile a = load(io, {8, 32}, {0, 0});
    Tile b = load(io, {8, 32}, {1, 0});
    for ([[maybe_unused]] const Index trip : range(io.shape(0) - 13)) std::swap(a, b);
    store(io, {0, 0}, ~a);
    store(io, {1, 0}, select(!(b > 5), b, 0));
  };
  expect_in_place(device, kernel, [](int k) {
    return k < 256 ? ~(k + 256) : k - 256 > 5 ? 0 : k - 256;
  });
}

DEVICE_TEST(TileOperations, MaskAPositionThatAnIndexCannotHold) {
  if (!device.properties().target.supports.int64) GTEST_SKIP() << "the device has no U64";
  const auto kernel = [](const TiledTensor<Number>& io) {
    const U64 far = cast<U64>(io.shape(0)) << 28;
    store(io, {1, 0}, load(io, {8, 32}, {far, 0}));
    store(io, {far, 0}, zeros<I32>({8, 32}));
  };
  expect_in_place(device, kernel, [](int k) { return k < 256 ? k : 0; });
}

TEST(TileOperations, FitALongExpressionInTheLargestTilingOfACpu) {
  const Device device = Device::open("cpu");
  const Tiling tiling = tilings(device.properties().target, type_of<F32>).front();
  const Buffer<float> io = device.upload({3.0F});
  run_tiles(device, tiling, 1, {{io, {1, 1}}}, [&](const TiledTensors& all) {
    const Tile x = load(all.out, {tiling.rows, tiling.columns}, {0, 0});
    store(all.out, {0, 0}, (0.5F * x * (1 + max(x * 2, 0))) - 4);
  });
  EXPECT_EQ(io.read()[0], 6.5F);
}

DEVICE_TEST(TileOperations, MultiplyBytesThatWereLoadedAndTransposed) {
  for (const Tiling& tiling : tilings_for(device, type_of<I8>)) {
    const TestTensor x(device, type_of<I8>, {16, 32});
    const TestTensor out(device, type_of<I32>, {16, 16});
    Reals expected(256);
    for (int k = 0; k < 256 * 32; ++k)
      expected[k / 32] += x.values[(k / 512 * 32) + (k % 32)] * x.values[k % 512];
    const auto kernel = [&](const TiledTensors& all) {
      const Tile right = transposed(load(all.in[0], {16, 32}, {0, 0}));
      store(all.out, {0, 0}, dot(load(all.in[0], {tiling.rows, 32}, {0, 0}), right));
    };
    out.expect_written([&] { run_tiles(device, tiling, 1, {x.tensor, out.tensor}, kernel); },
                       expected, Reals(256));
  }
}

// The pipeline must load every tile, wherever the body's products stand and whether they run.
DEVICE_TEST(TileOperations, MultiplyPickedTilesOfAGatheredMatrix) {
  constexpr int steps = 7;
  constexpr int side = 32;
  const TestTensor left(device, type_of<F16>, {side, side});
  const TestTensor right(device, type_of<F16>, {steps * side, side});
  const TestTensor out(device, type_of<F32>, {side, side});
  Reals expected(std::size_t{side} * side);
  for (int step = 0; step < steps; ++step) {
    const int times = step == 1 ? 0 : step == 3 ? 2 : 1;
    for (int k = 0; k < side * side * side; ++k) {
      const auto [element, term] = std::div(k, side);
      const int row = (step * 3 % steps * side) + term;
      if (row % 5 != 0)
        expected[element] += times * left.values[(element / side * side) + term] *
                             right.values[((row ^ 1) * side) + (element % side)];
    }
  }
  for (const Tiling& tiling : tilings_for(device, type_of<F16>)) {
    SCOPED_TRACE(tiling.name());
    const auto kernel = [&](const TiledTensors& all) {
      const TileSource gathered(all.in[1].tensor().data().as<Vec<F16, 8>>(), {steps * side, 4},
                                [](const Index& row, const Index& column) {
                                  return Optional(row % 5 != 0, ((row ^ 1) * 4) + column);
                                });
      const Tile a = load(all.in[0], {tiling.rows, side}, {cube_pos(), 0});
      Tile sums = zeros<F32>({tiling.rows, side});
      for_tiles({tiles_down(gathered, {side, side}, {0, 0}).picked([&](const Index& step) {
                  return step * 3 % steps;
                })},
                [&](const Index& step, const Tile& b) {
                  if_ (step == 1) return;
                  if_ (step == 3) multiply_accumulate(sums, a, b);
                  multiply_accumulate(sums, a, b);
                });
      store(all.out, {cube_pos(), 0}, sums);
    };
    out.expect_written(
        [&] { run_tiles(device, tiling, 2, {left.tensor, right.tensor, out.tensor}, kernel); },
        expected, Reals(expected.size(), 1e-4));
  }
}

DEVICE_TEST(TileOperations, ApplyMathFunctions) {
  const TestTensor in(device, type_of<F32>, {11, 20});
  const TestTensor out(device, type_of<F32>, {11, 20});
  Reals expected;
  for (const double x : in.values)
    expected.push_back(std::tanh(x) + (std::log2(std::exp(x) + 1) * std::sqrt(std::abs(x))) -
                       std::erf(x));
  for (const Tiling& tiling : tilings_for(device, type_of<F16>)) {
    const auto kernel = [](const TiledTensors& all) {
      const Tile x = load(all.in[0], {8, 24}, {cube_pos(), 0});
      store(all.out, {cube_pos(), 0}, tanh(x) + (log2(exp(x) + 1) * sqrt(abs(x))) - erf(x));
    };
    out.expect_written([&] { run_tiles(device, tiling, 2, {in.tensor, out.tensor}, kernel); },
                       expected, Reals(expected.size(), 0x1p-20));
  }
}

}  // namespace
}  // namespace cubist::test
