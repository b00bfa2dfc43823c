"""A fused softmax of each row, which is read once."""

from typing import Any

import cubist as cb


@cb.kernel
def softmax_rows(x: cb.Tensor[cb.Float], out: cb.Tensor[cb.Float], each: cb.Comptime[int]) -> None:
    row = cb.cube_pos()
    columns = [cb.unit_pos() + k * cb.cube_dim() for k in range(each)]
    values = [cb.select(j < x.shape[1], cb.F32(x[row, j]), float("-inf")) for j in columns]
    top = cb.kernels.cube_reduce(max(values), max)
    powers = [cb.exp(value - top) for value in values]
    scale = 1 / cb.kernels.cube_sum(sum(powers))
    for j, power in zip(columns, powers, strict=True):
        out[row, j] = power * scale


def softmax(x: Any, out: Any) -> None:
    rows, columns = x.shape
    softmax_rows[cb.Grid(rows, 256)](x, out, max(1, -(-columns // 256)))
