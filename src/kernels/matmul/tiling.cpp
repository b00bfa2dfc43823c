#include "kernels/matmul/tiling.hpp"

namespace cubist::kernels {
namespace {

/// `extent` is the tile's M or N.
TileStreamOptions options_for(const MatmulTiling& tiling, int extent, bool is_k_major) {
  return {.lines = is_k_major ? extent : tiling.depth,
          .length = is_k_major ? tiling.depth : extent,
          .along_lines = is_k_major,
          .stages = tiling.stages,
          .held = tiling.held,
          .padding_period = tiling.padding_period};
}

TileStream stream_of(const TiledProduct& product, const Operand& operand, const Index& batch,
                     const Index& first, int extent, const Index& first_k) {
  const Tensor<const Number>& matrices = operand.lines;
  const int last = matrices.rank() - 1;
  Lines lines{matrices.data(), product.output.start_of(matrices, batch), matrices.stride(last - 1),
              matrices.shape(last - 1), matrices.shape(last)};
  lines.start += operand.is_k_major ? first * lines.stride : first;
  (operand.is_k_major ? lines.count : lines.length) -= first;
  lines.start += operand.is_k_major ? first_k : first_k * lines.stride;
  (operand.is_k_major ? lines.length : lines.count) -= first_k;
  return {lines, options_for(product.tiling, extent, operand.is_k_major)};
}

}  // namespace

std::string MatmulTiling::name() const {
  return std::to_string(rows) + "x" + std::to_string(columns) + "x" + std::to_string(depth) + "/" +
         std::to_string(stages);
}

std::size_t MatmulTiling::shared_bytes(const MatmulProblem& problem) const {
  const Type type = problem.a.element_type();
  const auto [in_a, in_b] = are_k_major(problem, prefers);
  return options_for(*this, rows, in_a).shared_bytes(type) +
         options_for(*this, columns, in_b).shared_bytes(type);
}

TiledProduct TiledProduct::of(const AlignedOperands& operands, const MatmulProblem& problem,
                              const MatmulTiling& tiling) {
  return {.a = {operands.a, operands.is_a_k_major},
          .b = {operands.b, operands.is_b_k_major},
          .output = MatmulOutput::of(problem),
          .depth = problem.k,
          .grid = {divide_up(problem.m, tiling.rows), divide_up(problem.n, tiling.columns)},
          .tiling = tiling};
}

std::uint64_t tiles_of(const MatmulProblem& problem, const MatmulTiling& tiling) {
  return problem.batches * divide_up(problem.m, tiling.rows) * divide_up(problem.n, tiling.columns);
}

Grid grid_of(const MatmulProblem& problem, const MatmulTiling& tiling, int units) {
  return {.cubes = tiles_of(problem, tiling), .units = units};
}

CubeTile CubeTile::of(const TiledProduct& product) {
  const auto [batch, down, across] = product.grid.own_tile();
  return {batch, down * product.tiling->rows, across * product.tiling->columns};
}

OperandStreams::OperandStreams(const TiledProduct& product, const CubeTile& tile,
                               const Index& first)
    : a(stream_of(product, product.a, tile.batch, tile.row, product.tiling->rows,
                  first * product.tiling->depth)),
      b(stream_of(product, product.b, tile.batch, tile.column, product.tiling->columns,
                  first * product.tiling->depth)) {}

void add_best(std::vector<TiledCandidate> all, const MatmulProblem& problem,
              const DeviceProperties& device, MatmulCandidates& candidates) {
  if (all.empty()) return;
  if (!device.is_gpu) return candidates.push_back(all.back().candidate);
  const auto cost = [&](const TiledCandidate& each) {
    const std::uint64_t tiles = fine_bucket(problem.batches) *
                                divide_up(fine_bucket(problem.m), each.tiling.rows) *
                                divide_up(fine_bucket(problem.n), each.tiling.columns);
    const std::uint64_t waves = divide_up(tiles, processors_of(device));
    return static_cast<double>(waves) * each.tiling.rows * each.tiling.columns / each.efficiency;
  };
  std::ranges::sort(all, {}, cost);
  const std::size_t worth_trying = candidates.empty() ? 4 : 1;
  for (std::size_t k = 0; k < all.size() && (k < worth_trying || problem.wants_all); ++k)
    candidates.push_back(all[k].candidate);
}

}  // namespace cubist::kernels
