"""Flash attention for every device. Arrays are (batch, head, position, feature)."""

import math
from typing import Any

import cubist as cb


@cb.kernel
def attend(
    q: cb.TiledTensor, k: cb.TiledTensor, v: cb.TiledTensor, out: cb.TiledTensor, scale: cb.F32,
    causal: cb.Comptime[bool], tiling: cb.Comptime[cb.Tiling],
) -> None:  # fmt: skip
    def seen(queries: Any) -> Any:
        """How many keys so many of the first queries see. The last sees them all."""
        return cb.clamp(queries + k.shape[2] - q.shape[2], 0, k.shape[2]) if causal else k.shape[2]

    rows, keys, size = tiling.rows, tiling.columns, tiling.depth
    i = cb.Index(cb.cube_count_x() - 1 - cb.cube_pos_x())  # the longest causal rows come first
    batch, head, group = cb.cube_pos_z(), cb.cube_pos_y(), q.shape[1] // k.shape[1]
    with cb.TileScope(tiling), cb.FastMath(approximate=True):
        queries = cb.load(q.matrix(batch, head), (rows, size), (i, 0))
        sums, total = cb.zeros((rows, size), cb.F32), cb.zeros((rows, 1), cb.F32)
        top = cb.full((rows, 1), -1e30, cb.F32)
        both = [cb.tiles_down(each.matrix(batch, head // group), (keys, size)) for each in (k, v)]
        for step, key, value in cb.for_tiles(*both, steps=cb.cdiv(seen((i + 1) * rows), keys)):
            scores = queries @ key.T
            if (step + 1) * keys > seen(i * rows + 1):
                end = seen(cb.row_indices(rows) + (i * rows + 1))
                scores = cb.select(cb.column_indices(keys) + step * keys < end, scores, -2e30)
            # The online softmax, in base 2.
            new_top = max(top, cb.row_max(scores))
            weights = cb.exp2(scores * scale - new_top * scale)
            fade = cb.exp2((top - new_top) * scale)
            total = total * fade + cb.row_sum(weights)
            sums *= fade
            cb.multiply_accumulate(sums, cb.cast(v.dtype, weights), value)
            top = new_top
        cb.store(out.matrix(batch, head), (i, 0), sums * (1 / max(total, 1e-30)))


@cb.autotune(
    lambda q, **others: cb.tilings(q.device, q.dtype, resident_columns=q.shape[3]), outputs=["out"]
)
def attention(q: Any, k: Any, v: Any, out: Any, causal: bool, tiling: cb.Tiling) -> None:
    batch, heads, length, size = q.shape
    grid = tiling.grid(cb.cdiv(length, tiling.rows), heads, batch)
    attend[grid](q, k, v, out, math.log2(math.e) / math.sqrt(size), causal, tiling)
