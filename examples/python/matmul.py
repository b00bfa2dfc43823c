"""A matrix product for every device, on its matrix units."""

from typing import Any

import cubist as cb


@cb.kernel
def multiply(
    a: cb.TiledTensor, b: cb.TiledTensor, out: cb.TiledTensor, tiling: cb.Comptime[cb.Tiling]
) -> None:
    rows, columns, depth = tiling.rows, tiling.columns, tiling.depth
    # Cubes go down bands of eight tiles, so that those that run together share operands in L2.
    band, in_band = divmod(cb.cube_pos(), 8 * cb.cube_count_y())
    j, i = divmod(in_band, min(cb.Index(cb.cube_count_x() - 8 * band), 8))
    i += 8 * band
    with cb.TileScope(tiling):
        sums = cb.zeros((rows, columns), cb.F32)
        left = cb.tiles_across(a, (rows, depth), (i, 0))
        for _, x, y in cb.for_tiles(left, cb.tiles_down(b, (depth, columns), (0, j))):
            cb.multiply_accumulate(sums, x, y)
        cb.store(out, (i, j), sums)


@cb.autotune(lambda a, b, out: cb.tilings(a.device, a.dtype), outputs=["out"])
def matmul(a: Any, b: Any, out: Any, tiling: cb.Tiling) -> None:
    cubes = cb.cdiv(out.shape[0], tiling.rows), cb.cdiv(out.shape[1], tiling.columns)
    multiply[tiling.grid(*cubes)](a, b, out, tiling)
