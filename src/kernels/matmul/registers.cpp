// Without tensor cores: each unit keeps a block of sums in registers.

#include "cubist/kernels/register_tile.hpp"
#include "cubist/lang/plane_matrix.hpp"
#include "matmul/tiling.hpp"

namespace cubist::kernels {
namespace {

struct Configuration {
  RegisterTileOptions tile;
  int depth;
  int stages;
  int unrolled;  ///< Of the depth.
  double efficiency;
};

constexpr std::array<Configuration, 9> configurations{{
    {{128, 256, 8, 16}, 16, 4, 16, 1},
    {{128, 256, 8, 16}, 32, 3, 16, 0.99},
    {{128, 128, 8, 16}, 32, 2, 16, 0.98},
    {{64, 128, 8, 8}, 16, 2, 16, 0.95},
    {{128, 128, 8, 8}, 16, 1, 16, 0.94},
    {{128, 128, 8, 8}, 16, 2, 16, 0.93},
    {{64, 64, 8, 4}, 16, 2, 16, 0.9},
    {{16, 64, 4, 4}, 32, 2, 16, 0.7},
    {{32, 32, 4, 4}, 16, 2, 4, 0.69},
}};

void store(const RegisterTile& sums, const CubeTile& tile, const MatmulOutput& output) {
  const std::vector<Vec<Number>>& vectors = sums.vectors();
  const auto store_one = [&](const Vec<Number>& vector, const Index& k) {
    output.store(vector, tile.batch, tile.row + sums.row(k), tile.column + sums.column(k));
  };
  if (!output.epilogue && !output.b_scale && output.width >= vectors[0].width()) {
    for (std::size_t k = 0; k < vectors.size(); ++k) store_one(vectors[k], k);
    return;
  }
  // A loop, since so many copies of longer code would be slow to compile.
  const auto spilled = local<Vec<Number>>(vectors[0].type(), vectors.size());
  for (std::size_t k = 0; k < vectors.size(); ++k) spilled[k] = vectors[k];
  for (const Index k : range(vectors.size())) store_one(spilled[k], k);
}

void matmul_registers(TiledProduct product, Comptime<RegisterTileOptions> options,
                      Comptime<int> unrolled, const std::optional<Spill>& spill) {
  CubeTile tile(product);
  RegisterTile sums({product.tiling->held}, options);
  std::vector<Vec<Number>>& blocks = sums.vectors();
  std::optional<SpilledTotals<Vec<Number>>> totals;
  if (spill) totals.emplace(*spill, local<Vec<Number>>(blocks[0].type(), blocks.size()));
  const auto multiply = [&](const Index& stage) {
    const StagedFactor a{tile.a.tile(stage), product.a.lines_are_summed};
    const StagedFactor b{tile.b.tile(stage), product.b.lines_are_summed};
    const auto accumulate = [&](const Index& first) {
      for (int k = 0; k < unrolled; k += 4) sums.accumulate(a, b, first + k);
    };
    if (unrolled == product.tiling->depth) return accumulate(0);
    for (const Index first : range(0, product.tiling->depth, unrolled)) accumulate(first);
  };
  Index block_end = product_block / product.tiling->depth;
  TilePipeline{tile.a, tile.b}.run(tile.steps, [&](const Index& step, const Index& stage) {
    if (totals) {
      if_ (step == block_end) {
        for (std::size_t k = 0; k < blocks.size(); ++k) carry((*totals)[k], blocks[k]);
        block_end += product_block / product.tiling->depth;
      }
    }
    multiply(stage);
  });
  for (std::size_t k = 0; totals && k < blocks.size(); ++k) blocks[k] += (*totals)[k];
  store(sums, tile, product.output);
}

}  // namespace

void offer_register_matmul(const MatmulProblem& problem, const DeviceProperties& device,
                           MatmulOffers& offers) {
  const Target& target = device.target;
  if (has_matrix_products(target, problem.factor)) return;
  const bool is_asynchronous = target.has(Feature::async_copy) && problem.factor.bytes() == 4;
  std::vector<TiledOffer> all;
  for (const Configuration& c : configurations) {
    const MatmulTiling tiling{c.tile.rows,
                              c.tile.columns,
                              c.depth,
                              c.stages,
                              problem.sum.element,
                              4,
                              device.is_gpu ? Dense::other : Dense::either};
    if (c.tile.units() > target.max_units || !suits_copies(c.stages, is_asynchronous) ||
        tiling.shared_bytes(problem) > target.max_shared_bytes) {
      continue;
    }
    const auto run = [=](const Stream& stream, const MatmulProblem& p) {
      launch_matmul<matmul_registers>(stream, p, grid_of(p, tiling, c.tile.units()),
                                      TiledProduct::of(stream, p, tiling), c.tile, c.unrolled,
                                      p.spill());
    };
    const std::string each = std::to_string(c.tile.rows_each) + "x" +
                             std::to_string(c.tile.columns_each) + "x" + std::to_string(c.unrolled);
    all.push_back({{"registers " + tiling.name() + " " + each, run}, tiling, c.efficiency});
  }
  offer_best(std::move(all), problem, device, offers);
}

}  // namespace cubist::kernels
