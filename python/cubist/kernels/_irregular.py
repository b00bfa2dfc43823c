"""Data whose sizes are known only on the device. Tensors have one axis."""

from collections.abc import Callable
from typing import NamedTuple

from cubist._runtime.library_call import Borrowed
from cubist.kernels._call import Array, Call, Fresh, like
from cubist.kernels._shapes import index_type


class CsrMatrix(NamedTuple):
    """A sparse matrix in compressed rows: SciPy's `indptr`, `indices` and `data`."""

    row_offsets: Array
    columns: Array
    values: Array


def _count_of(source: Borrowed) -> Callable[[], Fresh]:
    return lambda: Fresh([1], index_type(source.buffer.size))


def compact(
    values: Array, flags: Array, out: Array = None, count: Array = None
) -> tuple[Array, Array]:
    """Copies the values whose flag is not 0 to the start of `out`. `count[0]` gets their number."""
    call = Call("compact")
    source = call.input("values", values)
    call.input("flags", flags)
    call.output("out", out, like(source))
    call.output("count", count, _count_of(source))
    return tuple(call.run())


def nonzero(flags: Array, out: Array = None, count: Array = None) -> tuple[Array, Array]:
    """The positions of the flags that are not 0, and their number, as `compact` gives them."""
    call = Call("nonzero")
    source = call.input("flags", flags)
    call.output("out", out, lambda: Fresh(source.shape, index_type(source.buffer.size)))
    call.output("count", count, _count_of(source))
    return tuple(call.run())


def unique(
    keys: Array, out: Array = None, count: Array = None, *, offsets: Array = None
) -> tuple[Array, Array]:
    """The first key of each run of equal ones, and their number.

    `offsets` is an output, one longer than `out`, for where each run starts.
    """
    call = Call("unique")
    source = call.input("keys", keys)
    call.output("out", out, like(source))
    call.output("count", count, _count_of(source))
    call.optional_outputs(offsets=offsets)
    return tuple(call.run())


def spmv(
    matrix: CsrMatrix, x: Array, y: Array = None, *, alpha: float = 1, beta: float = 0
) -> Array:
    """`y = alpha * matrix @ x + beta * y`."""
    if not isinstance(matrix, tuple):
        raise TypeError(f"spmv's `matrix` needs a CsrMatrix, but was given {type(matrix).__name__}")
    call = Call("spmv", alpha=alpha, beta=beta)
    parts = CsrMatrix(*matrix)._asdict()
    starts, _, _ = (call.input(f"matrix.{name}", part) for name, part in parts.items())
    source = call.input("x", x)
    call.output("y", y, lambda: Fresh([max(starts.buffer.size - 1, 0)], source.dtype, beta != 0))
    return call.run()
