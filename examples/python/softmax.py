"""A fused softmax of each row, which is read once."""

import math
from typing import Any

import cubist as cb
from cubist.kernels import cube_load, cube_reduce, cube_store, cube_sum


@cb.kernel
def softmax_rows(x: cb.Tensor[cb.Float], out: cb.Tensor[cb.Float], each: cb.Comptime[int]) -> None:
    values = cube_load(x[cb.cube_pos()], each, type=cb.F32, fill=-math.inf)
    top = cube_reduce(max(values), max)
    with cb.FastMath(approximate=True):
        powers = [cb.exp(value - top) for value in values]
    scale = 1 / cube_sum(sum(powers))
    cube_store(out[cb.cube_pos()], [power * scale for power in powers])


def softmax(x: Any, out: Any) -> None:
    softmax_rows[cb.Grid(len(x), 256)](x, out, max(1, cb.cdiv(x.shape[1], 256)))
