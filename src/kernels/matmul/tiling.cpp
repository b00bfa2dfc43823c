#include "kernels/matmul/tiling.hpp"

#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

/// `extent` is the tile's along the axis that is not summed.
TileStreamOptions options_for(const MatmulTiling& tiling, int extent, bool lines_are_summed) {
  return {.lines = lines_are_summed ? extent : tiling.depth,
          .length = lines_are_summed ? tiling.depth : extent,
          .along_lines = lines_are_summed,
          .stages = tiling.stages,
          .held = tiling.held != Element::boolean ? std::optional(Type{tiling.held}) : std::nullopt,
          .padding_period = tiling.padding_period};
}

/// For `a` and for `b`. A factor is transposed only if each of its elements is used many times.
std::pair<bool, bool> sums_along_lines(const MatmulProblem& problem, const MatmulTiling& tiling) {
  constexpr std::uint64_t many = 512;
  const auto choose = [&](bool as_given, std::uint64_t uses) {
    return tiling.prefers != Dense::either && uses > many ? tiling.prefers == Dense::summed
                                                          : as_given;
  };
  return {choose(!is_column_major(problem.a), problem.n),
          choose(is_column_major(problem.b), problem.m)};
}

TileStream stream_of(const TiledProduct& product, const Factor& factor, const Index& batch,
                     const Index& first, int extent, const Index& first_k) {
  const Tensor<const Number>& matrices = factor.lines;
  const int last = matrices.rank() - 1;
  Lines lines{matrices.data(), product.output.start_of(matrices, batch), matrices.stride(last - 1),
              matrices.shape(last - 1), matrices.shape(last)};
  lines.start += factor.lines_are_summed ? first * lines.stride : first;
  (factor.lines_are_summed ? lines.count : lines.length) -= first;
  lines.start += factor.lines_are_summed ? first_k : first_k * lines.stride;
  (factor.lines_are_summed ? lines.length : lines.count) -= first_k;
  return {lines, options_for(product.tiling, extent, factor.lines_are_summed)};
}

}  // namespace

std::string MatmulTiling::name() const {
  return std::to_string(rows) + "x" + std::to_string(columns) + "x" + std::to_string(depth) + "/" +
         std::to_string(stages);
}

std::size_t MatmulTiling::shared_bytes(const MatmulProblem& problem) const {
  const Type type = problem.a.element_type();
  const auto [in_a, in_b] = sums_along_lines(problem, *this);
  return options_for(*this, rows, in_a).shared_bytes(type) +
         options_for(*this, columns, in_b).shared_bytes(type);
}

AlignedFactors AlignedFactors::of(const Stream& stream, const MatmulProblem& problem,
                                  const MatmulTiling& tiling) {
  const auto [in_a, in_b] = sums_along_lines(problem, tiling);
  return {with_aligned_rows(stream, in_a ? problem.a : transposed(problem.a)),
          with_aligned_rows(stream, in_b ? transposed(problem.b) : problem.b), in_a, in_b};
}

AlignedFactors AlignedFactors::from(std::uint64_t first) const {
  const auto rest = [&](const AnyTensor& lines, bool are_summed) {
    const int axis = lines.rank() - (are_summed ? 1 : 2);
    return lines.slice(axis, first, lines.shape()[axis] - first);
  };
  return {rest(a, sums_along_a), rest(b, sums_along_b), sums_along_a, sums_along_b};
}

TiledProduct TiledProduct::of(const AlignedFactors& factors, const MatmulProblem& problem,
                              const MatmulTiling& tiling) {
  return {.a = {factors.a, factors.sums_along_a},
          .b = {factors.b, factors.sums_along_b},
          .output = MatmulOutput::of(problem),
          .depth = problem.k,
          .tiles_down = divide_up(problem.m, tiling.rows),
          .tiles_across = divide_up(problem.n, tiling.columns),
          .tiling = tiling};
}

std::uint64_t tiles_of(const MatmulProblem& problem, const MatmulTiling& tiling) {
  return problem.batches * divide_up(problem.m, tiling.rows) * divide_up(problem.n, tiling.columns);
}

Grid grid_of(const MatmulProblem& problem, const MatmulTiling& tiling, int units) {
  return {.cubes = tiles_of(problem, tiling), .units = units};
}

/// The batch, row and column of this cube's tile. Cubes go down a band of a few rows of tiles
/// before they go across, so that those that run together share their factors in the cache.
CubeTile CubeTile::of(const TiledProduct& product) {
  constexpr int band = 8;
  const Index across = product.tiles_across.value();
  const Index down = product.tiles_down.value();
  const Index batch = cube_pos() / product.tiles_across / product.tiles_down;
  const Index tile = cube_pos() - (batch * across * down);
  const Index top = tile / band / product.tiles_across * band;
  const Index height = min(down - top, band);
  const Index in_band = tile - (top * across);
  return {batch, (top + (in_band % height)) * product.tiling->rows,
          in_band / height * product.tiling->columns};
}

OperandStreams::OperandStreams(const TiledProduct& product, const CubeTile& tile,
                               const Index& first)
    : a(stream_of(product, product.a, tile.batch, tile.row, product.tiling->rows,
                  first * product.tiling->depth)),
      b(stream_of(product, product.b, tile.batch, tile.column, product.tiling->columns,
                  first * product.tiling->depth)) {}

void offer_best(std::vector<TiledOffer> all, const MatmulProblem& problem,
                const DeviceProperties& device, MatmulOffers& offers) {
  if (all.empty()) return;
  if (!device.is_gpu) return offers.push_back(all.back().candidate);
  const auto cost = [&](const TiledOffer& offer) {
    const std::uint64_t turns = divide_up(tiles_of(problem, offer.tiling), processors_of(device));
    return static_cast<double>(turns) * offer.tiling.rows * offer.tiling.columns / offer.efficiency;
  };
  std::ranges::sort(all, {}, cost);
  const std::size_t worth_trying = offers.empty() ? 4 : 1;
  for (std::size_t k = 0; k < all.size() && (k < worth_trying || problem.wants_all); ++k)
    offers.push_back(all[k].candidate);
}

}  // namespace cubist::kernels
