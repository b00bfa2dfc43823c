"""Triton's versions of the kernels in examples/python, written as its users would."""

import math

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
    key=["length", "size"],
)
@triton.jit
def attend(
    q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, scale: float, length: tl.constexpr,
    size: tl.constexpr, rows: tl.constexpr, columns: tl.constexpr,
) -> None:  # fmt: skip
    """For a length that is a multiple of every tile."""
    head = tl.program_id(1) * length * size + tl.arange(0, size)[None, :]
    own = head + (tl.program_id(0) * rows + tl.arange(0, rows))[:, None] * size
    queries = tl.load(q + own)
    sums, total = tl.zeros((rows, size), tl.float32), tl.zeros((rows,), tl.float32)
    top = tl.full((rows,), -1e30, tl.float32)
    for start in range(0, length, columns):
        others = head + (start + tl.arange(0, columns))[:, None] * size
        scores = tl.dot(queries, tl.trans(tl.load(k + others)))
        new_top = tl.maximum(top, tl.max(scores, 1) * scale)
        weights = tl.exp2(scores * scale - new_top[:, None])
        fade = tl.exp2(top - new_top)
        total = total * fade + tl.sum(weights, 1)
        sums = tl.dot(weights.to(queries.dtype), tl.load(v + others), sums * fade[:, None])
        top = new_top
    tl.store(out + own, sums / total[:, None])


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, out: torch.Tensor) -> None:
    batch, heads, length, size = q.shape
    scale = math.log2(math.e) / math.sqrt(size)
    attend[lambda x: (length // x["rows"], batch * heads)](q, k, v, out, scale, length, size)
