// `F64` on Hopper's tensor cores, which have twice the rate of its FMAs. No other target has the
// instruction, so it is inline PTX. Each plane keeps a block of accumulators.

#include "cubist/lang/inline_ptx.hpp"
#include "kernels/matmul/tiling.hpp"
#include "kernels/rows/rows.hpp"

namespace cubist::kernels {
namespace {

/// The shape of `mma.sync.m16n8k8`. A step of the main loop is some pairs of those along K.
constexpr int mma_rows = 16;
constexpr int mma_columns = 8;
constexpr int pair_depth = 16;
constexpr int terms_each = 4;  // of a pair, in each unit of a quad

struct PlaneBlock {
  int rows;
  int columns;
};

struct Configuration {
  int rows;
  int columns;
  int depth;
  int stages;
  PlaneBlock each;
  double efficiency;
};

constexpr std::array<Configuration, 5> configurations{{{128, 128, 32, 3, {64, 32}, 1},
                                                       {128, 128, 16, 4, {64, 32}, 0.99},
                                                       {128, 64, 16, 3, {64, 32}, 0.97},
                                                       {64, 64, 16, 3, {32, 32}, 0.9},
                                                       {32, 32, 16, 4, {16, 16}, 0.5}}};

using Terms = std::array<F64, terms_each>;

/// A product is the same in any order of K, so a unit takes four neighbours along it, and not those
/// that the instruction's layout names. Its loads then meet in no bank.
Terms terms_of(const StagedTile& tile, bool is_k_major, const Index& own, int further, int depth) {
  const Index first = unit_pos_plane() % 4 * terms_each;
  Terms terms;
  if (is_k_major) {
    const auto pairs = tile.from(own, first).as<Vec<F64, 2>>();
    for (int k = 0; k < terms_each; k += 2) {
      const Vec<F64, 2> pair = pairs[((further * tile.stride()) + depth + k) / 2];
      terms[k] = pair[0];
      terms[k + 1] = pair[1];
    }
  } else {
    const auto elements = tile.from(first, own).as<F64>();
    for (int k = 0; k < terms_each; ++k)
      terms[k] = elements[((depth + k) * tile.stride()) + further];
  }
  return terms;
}

void add_product(Vec<F64, 4>& sums, const Terms& upper, const Terms& lower, const Terms& right,
                 int k) {
  sums = inline_ptx<Vec<F64, 4>>(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%10, %11, %12, %13};",
      upper[k], lower[k], upper[k + 1], lower[k + 1], right[k], right[k + 1], sums[0], sums[1],
      sums[2], sums[3]);
}

void matmul_doubles(TiledProduct product, Comptime<PlaneBlock> each) {
  start_early();
  const OwnCode own_code;
  const CubeTile tile = CubeTile::of(product);
  const int planes_across = product.tiling->columns / each->columns;
  const Index top = (plane_pos() / planes_across * each->rows) + (unit_pos_plane() / 4);
  const Index left = plane_pos() % planes_across * each->columns;
  const int across = each->columns / mma_columns;
  std::vector<Vec<F64, 4>> sums(static_cast<std::size_t>(each->rows / mma_rows) * across);

  OperandStreams streams(product, tile);
  TilePipeline{streams.a, streams.b}.run(
      product.steps(), [&](const Index& /*step*/, const Index& stage) {
        const StagedTile a = streams.a.tile(stage);
        const StagedTile b = streams.b.tile(stage);
        for (int depth = 0; depth < product.tiling->depth; depth += pair_depth) {
          std::vector<Terms> rights;
          for (int j = 0; j < across; ++j)
            rights.push_back(terms_of(b, product.b.is_k_major, left + (unit_pos_plane() / 4),
                                      j * mma_columns, depth));
          for (int i = 0; i < each->rows / mma_rows; ++i) {
            const Terms upper = terms_of(a, product.a.is_k_major, top, i * mma_rows, depth);
            const Terms lower =
                terms_of(a, product.a.is_k_major, top, (i * mma_rows) + (mma_rows / 2), depth);
            for (const int k : {0, 2}) {
              for (int j = 0; j < across; ++j)
                add_product(sums[(i * across) + j], upper, lower, rights[j], k);
            }
          }
        }
      });

  for (int k = 0; std::cmp_less(k, 2 * sums.size()); ++k) {
    const Vec<F64, 4>& four = sums[k / 2];
    product.output.store(
        join({cast<Number>(four[k % 2 * 2]), cast<Number>(four[(k % 2 * 2) + 1])}), tile.batch,
        tile.row + top + (k / 2 / across * mma_rows) + (k % 2 * mma_rows / 2),
        tile.column + left + (unit_pos_plane() % 4 * 2) + (k / 2 % across * mma_columns));
  }
}

}  // namespace

void add_double_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                           MatmulCandidates& candidates) {
  const Support& supports = device.target.supports;
  if (problem.operand != type_of<F64> || !supports.inline_ptx || !supports.warpgroup_products)
    return;
  std::vector<TiledCandidate> all;
  for (const Configuration& c : configurations) {
    const MatmulTiling tiling{c.rows, c.columns, c.depth, c.stages, std::nullopt, 1, Major::either};
    const int units =
        c.rows / c.each.rows * (c.columns / c.each.columns) * device.target.plane_size;
    const auto run = [=](const Stream& stream, const MatmulProblem& p) {
      launch_matmul<matmul_doubles>(stream, p, grid_of(p, tiling, units),
                                    TiledProduct::of(stream, p, tiling), c.each);
    };
    all.push_back({{"doubles " + tiling.name(), run}, tiling, c.efficiency});
  }
  add_best(std::move(all), problem, device, candidates);
}

}  // namespace cubist::kernels
