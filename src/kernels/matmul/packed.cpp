// For a CPU, in the manner of GotoBLAS and BLIS. Both operands are first packed, as the
// accumulator's type, into panels in the order in which they are read. Then each cube, of one unit,
// takes a cache block of the output through a microkernel whose tile fills the SIMD registers.

#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/matmul/output.hpp"

namespace cubist::kernels {
namespace {

/// The K of a packed tile, so that a row of `a` in it is a cache line.
constexpr int tile_depth = 16;
/// The tiles of `a` for one pass stay in L1. Those of `b` for a whole block stay in L2, with the
/// block's accumulators.
constexpr int tiles_per_pass = 24;
/// Each pass sums from 0, so the longest chain of additions is one pass and then the passes.
constexpr int tiles_per_carry = (product_block - (tiles_per_pass * tile_depth)) * tiles_per_pass;
constexpr int max_block_rows = 288;
constexpr int max_block_columns = 256;

/// The microkernel's tile of accumulators.
struct Tile {
  Type vector;
  int rows;
  int vectors;  ///< In a row.

  [[nodiscard]] int columns() const { return vectors * vector.width; }
};

/// Three quarters of the registers are accumulators, and each broadcast of `a` serves two FMAs.
Tile tile_for(const MatmulProblem& problem, const Target& target) {
  const auto up_to = [](int most, std::uint64_t extent) {
    return static_cast<int>(std::min<std::uint64_t>(most, std::bit_ceil(extent)));
  };
  const int width =
      up_to(target.simd_bytes / static_cast<int>(problem.accumulator.bytes()), problem.n);
  return {.vector = problem.accumulator.with_width(width),
          .rows = up_to(target.simd_registers * 3 / 8, problem.m),
          .vectors = problem.n > static_cast<std::uint64_t>(width) ? 2 : 1};
}

/// How many tiles apart neighbours lie in a packed copy.
struct TileSteps {
  Index right;
  Index down;
  Index batch;
};

/// A cube for each tile, in the matrices' own order. What lies past their edges reads as 0.
void pack_tiles(Tensor<const Number> matrices, std::vector<Divisor> batch_shape,
                std::vector<Divisor> grid, Slice<Number> packed, TileSteps steps) {
  const Coordinates tile = unflatten(cube_pos(), grid);
  Coordinates at = unflatten(tile[0], batch_shape);
  at.push_back((tile[1] * cube_dim_y()) + unit_pos_y());
  at.push_back((tile[2] * cube_dim_x()) + unit_pos_x());
  const Index place = (tile[0] * steps.batch) + (tile[1] * steps.down) + (tile[2] * steps.right);
  packed[(place * cube_dim()) + unit_pos()] = cast(packed.element_type(), matrices[at]);
}

/// A packed operand. A panel is a run of tiles along K.
struct Panels {
  Slice<const Number> tiles;
  Index count;      ///< In one matrix.
  Index per_batch;  ///< 0 if all batches have the same matrix.

  /// The panels of one of the grid's `blocks`, which differ in size by at most one.
  [[nodiscard]] std::pair<Index, Index> of_block(const Index& block, const Index& blocks) const {
    const auto start = [&](const Index& k) {
      return (k * (count / blocks)) + min(k, count % blocks);
    };
    return {start(block), start(block + 1)};
  }
};

enum class Operand : std::uint8_t { a, b };

Panels pack(const Stream& stream, const MatmulProblem& problem, const Tile& tile, Operand operand) {
  const bool is_a = operand == Operand::a;
  const AnyTensor& matrices = is_a ? problem.a : problem.b;
  const bool is_repeated = std::all_of(matrices.strides().begin(), matrices.strides().end() - 2,
                                       [](std::uint64_t stride) { return stride == 0; });
  const std::uint64_t batches = is_repeated ? 1 : problem.batches;
  const std::uint64_t length = divide_up(problem.k, tile_depth);
  const std::uint64_t count =
      is_a ? divide_up(problem.m, tile.rows) : divide_up(problem.n, tile.columns());
  const Dimensions tiles{batches, is_a ? count : length, is_a ? length : count};
  const Grid grid{
      .cubes = batches * count * length,
      .units = is_a ? Extent{tile_depth, tile.rows} : Extent{tile.columns(), tile_depth}};
  const AnyBuffer packed = stream.empty(problem.accumulator, grid.cubes.x * grid.units.volume());
  launch<pack_tiles>(
      stream, grid, matrices, divisors(problem.batch_shape()), divisors(tiles), packed,
      {.right = is_a ? 1 : length, .down = is_a ? length : 1, .batch = count * length});
  return {.tiles = packed, .count = count, .per_batch = is_repeated ? 0 : count};
}

/// The microkernel: adds the products of `count` tiles of each operand to one tile of accumulators.
void add_products(const Tile& tile, const Panels& a, const Index& a_first, const Panels& b,
                  const Index& b_first, const Index& count, auto sum_at) {
  const auto b_vectors = b.tiles.as<Vec<Number>>(tile.vector);
  std::vector sums(static_cast<std::size_t>(tile.rows) * tile.vectors, Vec<Number>(tile.vector, 0));
  for (const Index step : range(count)) {
    for (const Index k : range(tile_depth)) {
      const Index a_at = ((a_first + step) * (tile.rows * tile_depth)) + k;
      const Index b_at = (((b_first + step) * tile_depth) + k) * tile.vectors;
      std::vector<Vec<Number>> rights;
      for (int v = 0; v < tile.vectors; ++v) rights.push_back(b_vectors[b_at + v]);
      for (int row = 0; row < tile.rows; ++row) {
        const Number left = a.tiles[a_at + (row * tile_depth)];
        for (int v = 0; v < tile.vectors; ++v) sums[(row * tile.vectors) + v] += left * rights[v];
      }
    }
  }
  for (int k = 0; k < tile.rows * tile.vectors; ++k)
    sum_at(k / tile.vectors, k % tile.vectors) += sums[k];
}

/// `length` is the tiles in a panel.
void matmul_packed(Panels a, Panels b, Index length, Index blocks_down, Index blocks_across,
                   MatmulOutput output, Comptime<Tile> tile, Comptime<bool> carries) {
  const int width = tile->vector.width;
  const int row_vectors = max_block_columns / width;
  const auto block = shared<Vec<Number>>(tile->vector, max_block_rows * row_vectors);
  const auto totals = shared<Vec<Number>>(tile->vector, carries ? max_block_rows * row_vectors : 1);
  const Coordinates at = unflatten(cube_pos(), {cube_count(), blocks_across, blocks_down});
  const auto [top, bottom] = a.of_block(at[2], blocks_down);
  const auto [left, right] = b.of_block(at[1], blocks_across);
  const Index& batch = at[0];
  const auto for_each_sum = [&](const auto& visit) {
    for (const Index row : range((bottom - top) * tile->rows)) {
      for (const Index v : range((right - left) * tile->vectors))
        visit((row * row_vectors) + v, row, v * width);
    }
  };

  for_each_sum([&](const Index& place, const Index&, const Index&) {
    block[place] = 0;
    if (carries) totals[place] = 0;
  });
  for (const Index first : range(0, length, tiles_per_pass)) {
    for (const Index y : range(top, bottom)) {
      for (const Index x : range(left, right)) {
        const Index corner =
            ((y - top) * (tile->rows * row_vectors)) + ((x - left) * tile->vectors);
        add_products(*tile, a, (((batch * a.per_batch) + y) * length) + first, b,
                     (((batch * b.per_batch) + x) * length) + first,
                     min(length - first, tiles_per_pass), [&](int row, int v) -> Vec<Number>& {
                       return block[corner + ((row * row_vectors) + v)];
                     });
      }
    }
    if (!carries) continue;
    if_ ((first + tiles_per_pass) % tiles_per_carry == 0) {
      for_each_sum([&](const Index& place, const Index&, const Index&) {
        carry(totals[place], block[place]);
      });
    }
  }
  for_each_sum([&](const Index& place, const Index& row, const Index& column) {
    const Vec<Number> sum = carries ? totals[place] + block[place] : block[place];
    output.store(sum, batch, (top * tile->rows) + row, (left * tile->columns()) + column);
  });
}

/// The largest blocks that give each thread the same number, or so many that it does not matter.
Extent blocks_for(const MatmulProblem& problem, const Tile& tile, std::uint64_t threads) {
  const std::uint64_t down = divide_up(problem.m, tile.rows);
  const std::uint64_t across = divide_up(problem.n, tile.columns());
  Extent blocks{divide_up(down, max_block_rows / tile.rows),
                divide_up(across, max_block_columns / tile.columns()), problem.batches};
  while (blocks.volume() % threads != 0 && blocks.volume() < 8 * threads) {
    const bool is_tall = problem.m / blocks.x >= problem.n / blocks.y;
    if (blocks.x == down && blocks.y == across) break;
    ++(blocks.y == across || (is_tall && blocks.x < down) ? blocks.x : blocks.y);
  }
  return blocks;
}

void run(const Stream& stream, const MatmulProblem& problem) {
  const DeviceProperties& device = stream.device().properties();
  const Tile tile = tile_for(problem, device.target);
  const Panels a = pack(stream, problem, tile, Operand::a);
  const Panels b = pack(stream, problem, tile, Operand::b);
  const Extent blocks = blocks_for(problem, tile, device.multiprocessors);
  const std::uint64_t length = divide_up(problem.k, tile_depth);
  launch_matmul<matmul_packed>(stream, problem, {.cubes = blocks.volume(), .units = 1}, a, b,
                               length, blocks.x, blocks.y, MatmulOutput::of(problem), tile,
                               problem.accumulator.is_float() && length > tiles_per_carry);
}

}  // namespace

void add_packed_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                           MatmulCandidates& candidates) {
  if (problem.wants_all && planes_are_registers(device.target) &&
      std::max({problem.m, problem.n, problem.k}) > tile_depth)
    candidates.push_back({"packed", run});
}

}  // namespace cubist::kernels
