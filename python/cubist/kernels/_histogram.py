"""Histograms, as in `numpy.histogram` and `numpy.bincount`."""

import numbers

from cubist.kernels._call import Array, Call, Fresh
from cubist.kernels._shapes import index_type, with_extent


def histogram(
    input: Array,
    counts: Array | int,
    *,
    range: tuple[float, float] | None = None,
    axis: int | None = None,
) -> Array:
    """Counts the elements in equal bins of `range`, or else takes each integer as its bin.

    `counts` is the output, or the number of bins of a new one.
    """
    call = Call("histogram", axis=axis)
    if range is not None:
        call.arguments["low"], call.arguments["high"] = range
    source = call.input("input", input)
    if not isinstance(counts, numbers.Integral):
        call.output("counts", counts)
        return call.run()

    def new_counts() -> Fresh:
        shape = [int(counts)] if axis is None else with_extent(source.shape, axis, int(counts))
        return Fresh(shape, index_type(source.buffer.size))

    call.output("counts", None, new_counts)
    return call.run()
