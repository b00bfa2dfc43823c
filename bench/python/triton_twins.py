"""Triton's versions of the kernels in examples/python, written as its users would."""

import math
from typing import Any

import torch
import triton
import triton.language as tl


@triton.jit
def saxpy(a: float, x: tl.tensor, y: tl.tensor, count: int, shift: tl.constexpr) -> None:
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    inside = i < count
    tl.store(y + i, tl.load(y + i, inside) + a * tl.load(x + i, inside) + shift, inside)


@triton.jit
def softmax_rows(x: tl.tensor, out: tl.tensor, columns: int, width: tl.constexpr) -> None:
    j = tl.arange(0, width)
    at = tl.program_id(0) * columns + j
    values = tl.load(x + at, j < columns, float("-inf")).to(tl.float32)
    powers = tl.exp(values - tl.max(values, 0))
    tl.store(out + at, powers / tl.sum(powers, 0), j < columns)


def softmax(x: torch.Tensor, out: torch.Tensor) -> None:
    width = triton.next_power_of_2(x.shape[1])
    softmax_rows[(x.shape[0],)](x, out, x.shape[1], width, num_warps=8)


def configurations(*rows: tuple[int, int, int, int]) -> list[triton.Config]:
    """Of rows, columns, warps and stages. The interpreter can time none."""
    usable = rows if torch.cuda.is_available() else rows[:1]
    return [
        triton.Config({"rows": m, "columns": n}, num_warps=w, num_stages=s) for m, n, w, s in usable
    ]


@triton.autotune(
    configurations((128, 128, 4, 4), (128, 256, 8, 3), (128, 256, 8, 4), (256, 128, 8, 3)),
    key=["m", "n", "k"],
)
@triton.jit
def multiply(
    a: tl.tensor, b: tl.tensor, out: tl.tensor, m: int, n: int, k: tl.constexpr,
    rows: tl.constexpr, columns: tl.constexpr,
) -> None:  # fmt: skip
    per_band = 8 * tl.cdiv(n, columns)
    band, in_band = tl.program_id(0) // per_band, tl.program_id(0) % per_band
    height = min(tl.cdiv(m, rows) - 8 * band, 8)
    i = ((8 * band + in_band % height) * rows + tl.arange(0, rows))[:, None]
    j = (in_band // height * columns + tl.arange(0, columns))[None, :]
    sums = tl.zeros((rows, columns), tl.float32)
    for start in range(0, k, 64):
        along = start + tl.arange(0, 64)
        x = tl.load(a + i * k + along[None, :], (i < m) & (along[None, :] < k), 0.0)
        y = tl.load(b + along[:, None] * n + j, (along[:, None] < k) & (j < n), 0.0)
        sums = tl.dot(x, y, sums)
    tl.store(out + i * n + j, sums, (i < m) & (j < n))


def matmul(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor) -> None:
    (m, k), n = a.shape, b.shape[1]
    multiply[lambda x: (triton.cdiv(m, x["rows"]) * triton.cdiv(n, x["columns"]),)](
        a, b, out, m, n, k
    )


@triton.autotune(
    configurations(
        (64, 64, 4, 3), (128, 64, 4, 3), (128, 64, 8, 3), (128, 128, 8, 2), (128, 128, 8, 3)
    ),
    key=["length", "keys", "size", "causal"],
)
@triton.jit
def attend(
    q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, scale: float, length: int, keys: int,
    group: int, causal: tl.constexpr, size: tl.constexpr, rows: tl.constexpr, columns: tl.constexpr,
) -> None:  # fmt: skip
    """For contiguous arrays, whose head size is a power of two."""
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * rows  # the longest causal rows come first
    i, feature = first + tl.arange(0, rows)[:, None], tl.arange(0, size)[None, :]
    own = (tl.program_id(1) * length + i) * size + feature
    queries = tl.load(q + own, i < length, 0.0)
    sums, total = tl.zeros((rows, size), tl.float32), tl.zeros((rows,), tl.float32)
    top = tl.full((rows,), -1e30, tl.float32)
    whole = (max(first + 1 + keys - length, 0) if causal else keys) // columns * columns
    end = min(first + rows + keys - length, keys) if causal else keys
    # As in Triton's tutorial, the blocks that need a mask have a loop of their own.
    for masked in tl.static_range(2):
        for start in range(whole if masked else 0, end if masked else whole, columns):
            j = start + tl.arange(0, columns)
            others = (tl.program_id(1) // group * keys + j[:, None]) * size + feature
            inside = j[:, None] < keys if masked else True
            scores = tl.dot(queries, tl.trans(tl.load(k + others, inside, 0.0)))
            if masked:
                seen = i + 1 + keys - length if causal else keys
                scores = tl.where(j[None, :] < seen, scores, float("-inf"))
            new_top = tl.maximum(top, tl.max(scores, 1) * scale)
            weights = tl.exp2(scores * scale - new_top[:, None])
            fade = tl.exp2(top - new_top)
            total = total * fade + tl.sum(weights, 1)
            values = tl.load(v + others, inside, 0.0)
            sums = tl.dot(weights.to(values.dtype), values, sums * fade[:, None])
            top = new_top
    tl.store(out + own, sums / tl.maximum(total, 1e-30)[:, None], i < length)


def attention(q: Any, k: Any, v: Any, out: Any, causal: bool) -> None:
    batch, heads, length, size = q.shape
    scale = math.log2(math.e) / math.sqrt(size)
    attend[lambda x: (triton.cdiv(length, x["rows"]), batch * heads)](
        q, k, v, out, scale, length, k.shape[2], heads // k.shape[1], causal, size
    )
