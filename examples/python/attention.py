"""Flash attention for every device. Arrays are (batch, head, position, feature)."""

import math
from typing import Any

import cubist as cb


@cb.kernel
def attend(
    q: cb.TiledTensor,
    k: cb.TiledTensor,
    v: cb.TiledTensor,
    out: cb.TiledTensor,
    scale: cb.F32,
    causal: cb.Comptime[bool],
    tiling: cb.Comptime[cb.Tiling],
) -> None:
    rows, keys, size = tiling.rows, tiling.columns, tiling.depth
    i = cb.Index(cb.cube_count_x() - 1 - cb.cube_pos_x())  # the longest causal rows come first
    head = cb.cube_pos_z(), cb.cube_pos_y()
    key_head = cb.cube_pos_z(), cb.cube_pos_y() // (q.shape[1] // k.shape[1])

    def seen(queries: Any) -> Any:
        """How many keys so many of the first queries see. The last sees them all."""
        return cb.clamp(queries + k.shape[2] - q.shape[2], 0, k.shape[2]) if causal else k.shape[2]

    with cb.TileScope(tiling), cb.FastMath(approximate=True):
        queries = cb.load(q.matrix(head), (rows, size), (i, 0))
        sums, total = cb.zeros((rows, size), cb.F32), cb.zeros((rows, 1), cb.F32)
        top = cb.full((rows, 1), -1e30, cb.F32)
        both = [cb.tiles_down(each.matrix(key_head), (keys, size), (0, 0)) for each in (k, v)]
        steps = (seen((i + 1) * rows) + keys - 1) // keys
        for step, key, value in cb.for_tiles(*both, steps=steps):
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
            cb.multiply_accumulate(sums, cb.cast(v.element_type(), weights), value)
            top = new_top
        cb.store(out.matrix(head), (i, 0), sums * (1 / max(total, 1e-30)))


def _tilings(q: cb.Buffer, **others: Any) -> list[cb.Tiling]:
    return cb.tilings(q.device, q.dtype, resident_columns=q.shape[3])


@cb.autotune(
    _tilings,
    outputs=["out"],
    key=lambda q, k, causal, **others: (q.dtype, q.shape[3], cb.bucket(k.shape[2]), causal),
)
def attention(q: Any, k: Any, v: Any, out: Any, causal: bool, tiling: cb.Tiling) -> None:
    batch, heads, length, features = q.shape
    scale = math.log2(math.e) / math.sqrt(features)
    attend[tiling.grid(-(-length // tiling.rows), heads, batch)](
        q, k, v, out, scale, causal, tiling
    )
