"""Indexing by a tensor of integers along one axis, as in `torch.gather` and `torch.scatter`."""

from cubist._native import OutOfRange, Update
from cubist.kernels._call import Array, Call, Fresh
from cubist.kernels._shapes import broadcast, with_extent


def gather(
    input: Array,
    indices: Array,
    out: Array = None,
    *,
    axis: int = 0,
    out_of_range: OutOfRange | str = "error",
) -> Array:
    """For axis 0, `out[i, j] = input[indices[i, j], j]`. Indices `{n, 1}` pick whole rows."""
    call = Call("gather", axis=axis, out_of_range=out_of_range)
    source, chosen = call.input("input", input), call.input("indices", indices)
    call.output(
        "out",
        out,
        lambda: Fresh(broadcast(with_extent(source.shape, axis, 1), chosen.shape), source.dtype),
    )
    return call.run()


def scatter(
    values: Array,
    indices: Array,
    out: Array,
    *,
    axis: int = 0,
    update: Update | str = "replace",
    out_of_range: OutOfRange | str = "error",
) -> Array:
    """For axis 0, `out[indices[i, j], j] = values[i, j]`. Other elements stay as they are."""
    call = Call("scatter", axis=axis, update=update, out_of_range=out_of_range)
    call.input("values", values)
    call.input("indices", indices)
    call.output("out", out)
    return call.run()
