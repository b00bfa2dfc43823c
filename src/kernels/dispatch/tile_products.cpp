#include "kernels/dispatch/tile_products.hpp"

#include "kernels/numerics/summation.hpp"

namespace cubist::kernels {

std::vector<Tiling> tilings_for(const DeviceProperties& device, Type operand,
                                const ProductSize& size) {
  const auto cut = [](int& extent, std::uint64_t needed, std::uint64_t least) {
    extent = static_cast<int>(std::min<std::uint64_t>(extent, std::max(bucket(needed), least)));
  };
  std::vector<Tiling> all;
  for (Tiling tiling : tilings(device.target, operand)) {
    if (tiling.method == TileMethod::loops) cut(tiling.rows, size.m, 16);
    cut(tiling.columns, size.n, 16);
    cut(tiling.depth, size.k, 32);
    const auto is_same = [&](const Tiling& other) {
      return other.rows == tiling.rows && other.columns == tiling.columns &&
             other.depth == tiling.depth;
    };
    if (const auto same = std::ranges::find_if(all, is_same); same != all.end()) {
      *same = tiling;
    } else {
      all.push_back(tiling);
    }
  }
  if (!device.is_gpu && !planes_are_registers(device.target)) return {all.back()};
  const double cost_of_load = all[0].method == TileMethod::loops ? 24 : 64;
  std::ranges::sort(all, {}, [&](const Tiling& tiling) {
    const std::uint64_t tiles = fine_bucket(size.batches) *
                                divide_up(fine_bucket(size.m), tiling.rows) *
                                divide_up(fine_bucket(size.n), tiling.columns);
    return static_cast<double>(divide_up(tiles, processors_of(device))) *
           ((tiling.rows * tiling.columns) + (cost_of_load * (tiling.rows + tiling.columns)));
  });
  if (!device.is_gpu) all = {all.front()};
  return all;
}

Tile tile_product(const Tiling& tiling, const TileSource& a, const TileSource& b, const Index& i,
                  const Index& j, const Index& first, const Index& steps, bool is_long) {
  const auto sum_of = [&](const Index& start, const Index& count) {
    Tile sums = zeros(sum_type_of(a.type), {tiling.rows, tiling.columns});
    for_tiles({tiles_across(a, {tiling.rows, tiling.depth}, {i, start}),
               tiles_down(b, {tiling.depth, tiling.columns}, {start, j})},
              count, [&](const Index& /*step*/, const Tile& x, const Tile& y) {
                multiply_accumulate(sums, x, y);
              });
    return sums;
  };
  // FMAs add term after term, so each block starts from 0.
  if (!is_long || tiling.method != TileMethod::registers) return sum_of(first, steps);
  const int block = product_block / 2 / tiling.depth;
  Tile totals = zeros(sum_type_of(a.type), {tiling.rows, tiling.columns});
  for (const Index done : range(0, steps, block))
    totals += sum_of(first + done, min(steps - done, block));
  return totals;
}

}  // namespace cubist::kernels
