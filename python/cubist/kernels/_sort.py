"""Stable sorts along one axis. NaN is above every number, and the two zeros are equal."""

from cubist.errors import ArgumentError
from cubist.kernels._call import Array, Call, Fresh, like
from cubist.kernels._shapes import axis_of, index_type, with_extent


def _begin(name: str, axis: int, descending: bool, offsets: Array) -> Call:
    call = Call(name, axis=axis, descending=descending)
    call.optional_inputs(offsets=offsets)
    return call


def sort(
    keys: Array,
    out: Array = None,
    *,
    axis: int = -1,
    descending: bool = False,
    offsets: Array = None,
) -> Array:
    """Sorts each line along the axis, or each segment between `offsets`. It may be in place."""
    call = _begin("sort", axis, descending, offsets)
    call.output("out", out, like(call.input("keys", keys)))
    return call.run()


def sort_pairs(
    keys: Array,
    values: Array,
    sorted_keys: Array = None,
    sorted_values: Array = None,
    *,
    axis: int = -1,
    descending: bool = False,
    offsets: Array = None,
) -> tuple[Array, Array]:
    """A key-value sort: each value moves with its key."""
    call = _begin("sort_pairs", axis, descending, offsets)
    call.output("sorted_keys", sorted_keys, like(call.input("keys", keys)))
    call.output("sorted_values", sorted_values, like(call.input("values", values)))
    return tuple(call.run())


def argsort(
    keys: Array,
    out: Array = None,
    *,
    axis: int = -1,
    descending: bool = False,
    offsets: Array = None,
) -> Array:
    """The positions along the axis from which the sorted keys would come."""
    call = _begin("argsort", axis, descending, offsets)
    source = call.input("keys", keys)
    call.output("out", out, lambda: Fresh(source.shape, index_type(source.buffer.size)))
    return call.run()


def top_k(
    input: Array,
    k: int,
    values: Array = None,
    positions: Array = None,
    *,
    axis: int = -1,
    largest: bool = True,
) -> tuple[Array, Array]:
    """The first `k` of each line as a sort would order them, and their positions."""
    call = Call("top_k", axis=axis, largest=largest)
    source = call.input("input", input)

    def shape() -> tuple[int, ...]:
        return with_extent(source.shape, axis, k)

    chosen = call.output("values", values, lambda: Fresh(shape(), source.dtype))
    call.output("positions", positions, lambda: Fresh(shape(), index_type(source.buffer.size)))

    def check_k() -> None:
        given = chosen().shape
        if given[axis_of(given, axis)] != k:
            raise ArgumentError(f"top_k's `k` is {k}, but `values` has the shape {given}")

    call.defer("k", check_k)
    return tuple(call.run())
