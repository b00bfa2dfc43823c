// A product of 8-bit codes with block scales, as in DeepSeek-V3. Each step along K stays within a
// block of both operands, and its sums are scaled on their way into `F32` accumulators.

#include <numeric>

#include "kernels/dispatch/tile_products.hpp"
#include "kernels/matmul/operands.hpp"
#include "kernels/matmul/quantized.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

constexpr std::uint64_t least_step = 32;

/// A kernel's parameter: an operand with K as its last axis, and the output's batch axes.
struct ScaledOperand {
  TiledTensor<const Number> codes;
  Tensor<const Number> scales;
  std::vector<Divisor> block;
  Comptime<bool> has_one_scale;  ///< Whether a tile's lines share it.

  [[nodiscard]] F32 scale(Coordinates at, const Index& line, const Index& k) const {
    at.push_back(min(line, codes.shape(-2) - 1));
    at.push_back(k);
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = at[axis] / block[axis];
    return scale_from(scales[at]);
  }
};

void matmul_block_scaled(ScaledOperand a, ScaledOperand b, TiledTensor<const Number> right,
                         TiledTensor<Number> out, MatmulOutput output, std::vector<Divisor> batches,
                         TileGrid grid, Comptime<Tiling> tiling) {
  start_early();
  const TileScope scope(tiling);
  const auto [batch, i, j] = grid.own_tile();
  const Coordinates matrix = batches.empty() ? Coordinates{} : unflatten(batch, batches);
  const Index top = i * tiling->rows;
  const Index left = j * tiling->columns;
  Tile sums = zeros<F32>({tiling->rows, tiling->columns});
  for_tiles({tiles_across(a.codes.matrix(matrix), {tiling->rows, tiling->depth}, {i, 0}),
             tiles_down(right.matrix(matrix), {tiling->depth, tiling->columns}, {0, j})},
            [&](const Index& step, const Tile& x, const Tile& y) {
              const Index k = step * tiling->depth;
              const F32 common = b.has_one_scale ? b.scale(matrix, left, k) : F32(1);
              const Tile of_rows =
                  map([&](const Index& row) { return a.scale(matrix, top + row, k) * common; },
                      row_indices(tiling->rows));
              const Tile of_columns =
                  b.has_one_scale
                      ? full<F32>({1, 1}, 1)
                      : map([&](const Index& column) { return b.scale(matrix, left + column, k); },
                            column_indices(tiling->columns));
              sums = map([](const F32& sum, const Number& part, const F32& p,
                            const F32& q) { return sum + (cast<F32>(part) * q * p); },
                         sums, dot(x, y), of_rows, of_columns);
            });
  store_results(sums, out.matrix(matrix), output, batch, i, j);
}

/// The most terms that lie in one block, from any multiple of that.
std::uint64_t step_of(const QuantizedTensor& operand, bool is_left) {
  const int axis = operand.is_transposed() == is_left ? -2 : -1;
  constexpr std::uint64_t longest = 128;
  const std::uint64_t block = operand.block()[axis];
  return block >= operand.stored_shape()[axis] ? longest : std::gcd(block, longest);
}

}  // namespace

bool takes_block_scales(const QuantizedTensor& a, const QuantizedTensor& b) {
  const StorageFacts& left = facts_of(a.storage());
  const StorageFacts& right = facts_of(b.storage());
  return left.element && right.element && left.kind == right.kind && !a.zero_points() &&
         !b.zero_points() && std::min(step_of(a, true), step_of(b, false)) >= least_step;
}

void multiply_with_block_scales(const Stream& stream, const MatmulProblem& product,
                                const QuantizedTensor& a, const QuantizedTensor& b,
                                const Dimensions& out_shape) {
  const DeviceProperties& device = stream.device().properties();
  const Type type{facts_of(a.storage()).element.value()};
  // The step's sums take as many registers as the totals.
  static constexpr int most_sums = 128 * 128;
  std::vector<Tiling> all =
      tilings_for(device, type, {product.batches, product.m, product.n, product.k});
  const auto fits = std::ranges::find_if(all, [](const Tiling& tiling) {
    return tiling.method == TileMethod::loops ||
           (tiling.rows * tiling.columns <= std::min(most_sums, 64 * tiling.units));
  });
  Tiling tiling = fits != all.end() ? *fits : all.back();
  if (tiling.method == TileMethod::warpgroups) tiling.stages = 6;
  tiling.depth =
      static_cast<int>(std::gcd(std::gcd(step_of(a, true), step_of(b, false)), tiling.depth));

  const auto codes_of = [&](const QuantizedTensor& operand, bool is_left) {
    const AnyTensor& bytes = operand.codes();
    const AnyTensor typed(
        bytes.buffer().reinterpreted({facts_of(operand.storage()).element.value()}), bytes.shape(),
        bytes.strides());
    const AnyTensor lines = operand.is_transposed() == is_left ? transposed(typed) : typed;
    const AnyTensor aligned =
        tiling.method == TileMethod::loops ? lines : with_aligned_rows(stream, lines);
    return aligned.broadcast(
        with_axis(with_axis(out_shape, -2, aligned.shape()[-2]), -1, last_extent(aligned)));
  };
  const auto scaled = [&](const QuantizedTensor& operand, const AnyTensor& codes, bool is_left) {
    const bool swaps = operand.is_transposed() == is_left;
    const AnyTensor scales = swaps ? transposed(operand.scales()) : operand.scales();
    Dimensions block;
    Dimensions blocks;
    for (int axis = -out_shape.rank(); axis < 0; ++axis) {
      const int own = swaps && axis >= -2 ? -3 - axis : axis;
      const bool is_single = axis < -scales.rank() || scales.shape()[axis] == 1;
      block.push_back(is_single ? codes.shape()[axis] : operand.block()[own]);
      blocks.push_back(is_single ? 1 : scales.shape()[axis]);
    }
    return ScaledOperand{codes, scales.broadcast(blocks), divisors(block),
                         blocks[-2] == 1 || block[-2] % tiling.columns == 0};
  };
  const AnyTensor right = codes_of(b, false);
  const std::uint64_t down = divide_up(product.m, tiling.rows);
  const std::uint64_t across = divide_up(product.n, tiling.columns);
  MatmulProblem described = product;
  described.operand = type;
  launch_matmul<matmul_block_scaled>(
      stream, described, tiling.grid(product.batches * down * across),
      scaled(a, codes_of(a, true), true), scaled(b, right, false), transposed(right),
      product.out.reshape(out_shape), MatmulOutput::of(product),
      divisors(std::span(out_shape.begin(), out_shape.end() - 2)), TileGrid{down, across}, tiling);
}

}  // namespace cubist::kernels
