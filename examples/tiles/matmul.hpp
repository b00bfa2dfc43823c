#pragma once

// A matrix product for every device, on its matrix units.

#include <cubist/tiles.hpp>

namespace example {

using namespace cubist;

inline void multiply(TiledTensor<const Number> a, TiledTensor<const Number> b,
                     TiledTensor<Number> out, Comptime<Tiling> tiling) {
  const TileScope scope(tiling);
  const auto [rows, columns, depth] = std::tuple(tiling->rows, tiling->columns, tiling->depth);
  // Cubes go down bands of eight tiles, so that those that run together share operands in L2.
  const Index down = cube_count_x();
  const Index band = cube_pos() / (8 * cube_count_y()) * 8;
  const Index height = min(down - band, 8);
  const Index in_band = cube_pos() - (band * cube_count_y());
  const Index i = band + (in_band % height);
  const Index j = in_band / height;

  Tile sums = zeros(a.element_type().is_float() ? type_of<F32> : type_of<I32>, {rows, columns});
  for_tiles({tiles_across(a, {rows, depth}, {i, 0}), tiles_down(b, {depth, columns}, {0, j})},
            [&](const Index& /*step*/, const Tile& x, const Tile& y) {
              multiply_accumulate(sums, x, y);
            });
  store(out, {i, j}, sums);
}

/// `out = a x b`, for matrices of any strides. `tiling` is one of `tilings(target, type)`.
inline void matmul(const Stream& stream, const AnyTensor& a, const AnyTensor& b,
                   const AnyTensor& out, const Tiling& tiling) {
  const Extent cubes{(out.shape()[0] + tiling.rows - 1) / tiling.rows,
                     (out.shape()[1] + tiling.columns - 1) / tiling.columns};
  launch<multiply>(stream, tiling.grid(cubes), a, b, out, tiling);
}

}  // namespace example
