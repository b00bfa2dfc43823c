#pragma once

// Flash attention for every device, on its matrix units. Tensors are {batch, head, position,
// feature}, and several heads of `q` may share one of `k` and `v` (GQA).

#include <cmath>
#include <numbers>

#include <cubist/tiles.hpp>

namespace example {

using namespace cubist;

inline void attend(TiledTensor<const Float> q, TiledTensor<const Float> k,
                   TiledTensor<const Float> v, TiledTensor<Float> out, F32 scale,
                   Comptime<bool> causal, Comptime<Tiling> tiling) {
  const TileScope scope(tiling);
  const FastMath fast({.approximate = true});
  const auto [rows, keys, size] = std::tuple(tiling->rows, tiling->columns, tiling->depth);
  const Index i = cube_count_x() - 1 - cube_pos_x();  // under a causal mask, the longest come first
  const Coordinates head{cube_pos_z(), cube_pos_y()};
  const Coordinates key_head{cube_pos_z(), cube_pos_y() / (q.shape(1) / k.shape(1))};
  // How many keys the first `count` queries see. The last query sees them all.
  const Index reach = causal ? k.shape(2) : k.shape(2) + q.shape(2);
  const auto seen = [&](const auto& count) {
    return min(max(count + reach, q.shape(2)) - q.shape(2), k.shape(2));
  };

  const Tile queries = load(q.matrix(head), {rows, size}, {i, 0});
  Tile sums = zeros<F32>({rows, size});
  Tile top = full<F32>({rows, 1}, -1e30F);
  Tile total = zeros<F32>({rows, 1});
  for_tiles({tiles_down(k.matrix(key_head), {keys, size}, {0, 0}),
             tiles_down(v.matrix(key_head), {keys, size}, {0, 0})},
            (seen((i + 1) * rows) + keys - 1) / keys,
            [&](const Index& step, const Tile& key, const Tile& value) {
              Tile scores = dot(queries, transposed(key));
              if_ ((step + 1) * keys > seen((i * rows) + 1)) {
                const Tile end = seen(row_indices(rows) + ((i * rows) + 1));
                scores = select(column_indices(keys) + (step * keys) < end, scores, -2e30F);
              }
              // The online softmax, in base 2.
              const Tile next = max(top, row_max(scores));
              const Tile weights = exp2((scores * scale) - (next * scale));
              const Tile fade = exp2((top - next) * scale);
              total = (total * fade) + row_sum(weights);
              sums *= fade;
              multiply_accumulate(sums, cast(v.element_type(), weights), value);
              top = next;
            });
  store(out.matrix(head), {i, 0}, sums * (1 / max(total, 1e-30F)));
}

/// `tiling` is one of `tilings(target, type, {.resident_columns = features})`.
inline void attention(const Stream& stream, const AnyTensor& q, const AnyTensor& k,
                      const AnyTensor& v, const AnyTensor& out, bool causal, const Tiling& tiling) {
  const Extent cubes{(q.shape()[2] + tiling.rows - 1) / tiling.rows, q.shape()[1], q.shape()[0]};
  const double scale = std::numbers::log2e / std::sqrt(q.shape()[3]);
  launch<attend>(stream, tiling.grid(cubes), q, k, v, out, scale, causal, tiling);
}

}  // namespace example
