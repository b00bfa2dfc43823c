// On Vulkan's cooperative matrices, where it beats the tile layer by 5 to 15% on large products: a
// plane keeps a square of accumulators, and so loads fewer fragments than one that has whole rows.

#include "cubist/lang/plane_matrix.hpp"
#include "kernels/matmul/tiling.hpp"

namespace cubist::kernels {
namespace {

using Matrix = PlaneMatrix<Number>;
constexpr int strip = 16;

struct Block {
  int rows;
  int columns;
};

struct Configuration {
  Block cube;
  Block plane;
  int depth_bytes;
  int stages;
  double efficiency;
};

constexpr std::array<Configuration, 4> configurations{{
    {{128, 128}, {64, 64}, 128, 1, 0.9},
    {{128, 128}, {64, 64}, 64, 2, 0.85},
    {{64, 64}, {32, 32}, 128, 2, 0.5},
    {{32, 32}, {16, 16}, 64, 2, 0.2},
}};

/// The epilogue passes each strip through padded shared memory, so that its stores are vectors and
/// coalesce.
constexpr int strip_padding = 8;

/// `first` is along M or N.
Matrix load_operand(const StagedTile& tile, bool is_k_major, bool is_tf32, MatrixUse use,
                    Block shape, const Index& first, int k) {
  const Type type = is_tf32 ? type_of<Tf32> : tile.data.element_type();
  Matrix matrix(type, use, shape.rows, shape.columns);
  const bool is_row_major = is_k_major == (use == MatrixUse::left);
  matrix.load((is_k_major ? tile.from(first, k) : tile.from(k, first)).as<Number>(type),
              tile.stride(), is_row_major ? MatrixOrder::row_major : MatrixOrder::column_major);
  return matrix;
}

void store(const std::vector<Matrix>& strips, const MatmulOutput& output, int planes,
           const Index& batch, const Index& row, const Index& column) {
  const Type type = strips[0].element_type();
  const int stride = strips[0].columns() + strip_padding;
  const int size = strip * stride;
  const auto own = shared<Number>(type, planes * size).subslice(plane_pos() * size, size);
  const int width = std::min(*output.width, 8);
  const auto vectors = own.as<Vec<Number>>(type.with_width(width));
  const int per_row = strips[0].columns() / width;
  for (std::size_t k = 0; k < strips.size(); ++k) {
    strips[k].store(own, stride);
    sync_plane();
    for (const Index at : range(unit_pos_plane(), strip * per_row, target().plane_size)) {
      output.store(vectors[(at / per_row * (stride / width)) + (at % per_row)], batch,
                   row + (k * strip) + (at / per_row), column + (at % per_row * width));
    }
    sync_plane();
  }
}

void matmul_cooperative(TiledProduct product, Comptime<Block> block, Comptime<Type> operand,
                        Comptime<Type> sum_type) {
  const OwnCode own_code;
  const CubeTile tile = CubeTile::of(product);
  OperandStreams streams(product, tile);
  const MatmulTiling& tiling = product.tiling;
  const int planes_across = tiling.columns / block->columns;
  const Index row = plane_pos() / planes_across * block->rows;
  const Index column = plane_pos() % planes_across * block->columns;
  std::vector sums(block->rows / strip,
                   Matrix(sum_type, MatrixUse::accumulator, strip, block->columns));

  TilePipeline{streams.a, streams.b}.run(
      product.steps(), [&](const Index& /*step*/, const Index& stage) {
        const StagedTile a = streams.a.tile(stage);
        const StagedTile b = streams.b.tile(stage);
        const bool is_tf32 = *operand == type_of<Tf32>;
        const int depth = a.data.element_type().bytes() == 1 ? 32 : 16;
        for (int k = 0; k < tiling.depth; k += depth) {
          const Matrix right = load_operand(b, product.b.is_k_major, is_tf32, MatrixUse::right,
                                            {depth, block->columns}, column, k);
          for (std::size_t s = 0; s < sums.size(); ++s) {
            const Matrix left = load_operand(a, product.a.is_k_major, is_tf32, MatrixUse::left,
                                             {strip, depth}, row + (s * strip), k);
            multiply_accumulate(sums[s], left, right);
          }
        }
      });
  store(sums, product.output, tiling.rows / block->rows * planes_across, tile.batch, tile.row + row,
        tile.column + column);
}

}  // namespace

void add_cooperative_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                                MatmulCandidates& candidates) {
  const Target& target = device.target;
  if (!target.matrix_tiles.opaque && !imitates_a_gpu(device)) return;
  const bool takes_operand = takes_plane_matrices(device, problem.operand);
  const bool widens = !takes_operand && problem.operand.is_float() &&
                      problem.operand.bytes() == 1 && has_matrix_products(target, type_of<F16>);
  if (!takes_operand && !widens) return;
  const int bytes = widens ? 2 : static_cast<int>(problem.operand.bytes());

  std::vector<TiledCandidate> all;
  for (Configuration c : configurations) {
    while (c.plane.rows * c.plane.columns > most_accumulators(device) * target.plane_size &&
           c.plane.columns > 16)
      (c.plane.rows > 16 ? c.plane.rows : c.plane.columns) /= 2;
    const MatmulTiling tiling{c.cube.rows,
                              c.cube.columns,
                              c.depth_bytes / bytes,
                              c.stages,
                              widens ? std::optional(type_of<F16>) : std::nullopt,
                              1,
                              bytes == 2 ? Major::either : Major::k};
    const int planes = c.cube.rows / c.plane.rows * (c.cube.columns / c.plane.columns);
    const int units = planes * target.plane_size;
    const std::size_t strip_bytes = 4UL * planes * strip * (c.plane.columns + strip_padding);
    if (units > target.max_units ||
        std::max(tiling.shared_bytes(problem), strip_bytes) > target.max_shared_bytes) {
      continue;
    }
    const auto run = [=](const Stream& stream, const MatmulProblem& p) {
      launch_matmul<matmul_cooperative>(stream, p, grid_of(p, tiling, units),
                                        TiledProduct::of(stream, p, tiling), c.plane, p.operand,
                                        p.accumulator);
    };
    const std::string each = std::to_string(c.plane.rows) + "x" + std::to_string(c.plane.columns);
    all.push_back({{"cooperative " + tiling.name() + " " + each, run}, tiling, c.efficiency});
  }
  add_best(std::move(all), problem, device, candidates);
}

}  // namespace cubist::kernels
