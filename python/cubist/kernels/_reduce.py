"""Device-wide reductions and scans. They are deterministic."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from cubist._lang import promotion
from cubist._lang.values import F32, I32, Float, Value, type_of
from cubist._native import Reduction, Type
from cubist._runtime.buffer import element_type
from cubist._runtime.library_call import Borrowed
from cubist.kernels._call import Array, Call, Fresh
from cubist.kernels._map import typed_number
from cubist.kernels._shapes import Extents, axis_of, index_type


class Operator(NamedTuple):
    """Your own associative way to combine two values, and a number that changes nothing.

    Elements are combined in the type of a NumPy scalar, or else in one that suits both tensors.
    """

    combine: Callable[[Any, Any], Any]
    identity: Any


AnyReduction = Reduction | str | Operator


def _result_type(reduction: AnyReduction, source: Borrowed) -> type[Value]:
    kind = source.dtype
    if isinstance(reduction, Operator):
        return element_type(getattr(reduction.identity, "dtype", kind))
    name = getattr(reduction, "name", reduction)
    if name in ("argmin", "argmax"):
        return index_type(math.prod(source.shape))
    if issubclass(kind, Float):
        return kind
    if name in ("sum", "product") and kind.native.bytes < 4:
        return I32
    return F32 if name == "mean" else kind


def _identity(identity: Any, source: type[Value], result: type[Value]) -> tuple[Type, Any]:
    element = promotion.common_element(source.native.element, result.native.element)
    common = source if element is None else type_of(Type(element, 1))
    return typed_number("an identity", identity, element_type(getattr(identity, "dtype", common)))


def _run(
    call: Call,
    source: Borrowed,
    reduction: AnyReduction,
    out: Array,
    shape: Callable[[], Sequence[int]],
) -> Array:
    result = call.output("out", out, lambda: Fresh(shape(), _result_type(reduction, source)))
    if isinstance(reduction, Operator):
        identity = reduction.identity
        call.function("combine", reduction.combine)
        call.defer("identity", lambda: _identity(identity, source.dtype, result().dtype))
    else:
        call.arguments["reduction"] = reduction
    return call.run()


def reduce(
    input: Array, reduction: AnyReduction = "sum", out: Array = None, *, axes: Extents = ()
) -> Array:
    """Reduces some axes, or all. The output has the input's shape without them, or with 1 for each.

    An `Operator` must also be commutative.
    """
    call = Call("reduce", axes=axes)
    source = call.input("input", input)

    def shape() -> list[int]:
        whole = source.shape
        listed = {axis_of(whole, x) for x in (axes if isinstance(axes, Sequence) else [axes])}
        return [extent for axis, extent in enumerate(whole) if listed and axis not in listed]

    return _run(call, source, reduction, out, shape)


def scan(
    input: Array,
    reduction: AnyReduction = "sum",
    out: Array = None,
    *,
    axis: int = -1,
    exclusive: bool = False,
    reverse: bool = False,
) -> Array:
    """Prefix sums, products, minima or maxima along an axis, or those of an `Operator`."""
    call = Call("scan", axis=axis, exclusive=exclusive, reverse=reverse)
    source = call.input("input", input)
    return _run(call, source, reduction, out, lambda: source.shape)


def segmented_reduce(
    values: Array, offsets: Array, reduction: AnyReduction = "sum", out: Array = None
) -> Array:
    """`out[s]` is the reduction of the values from `offsets[s]` up to `offsets[s + 1]`."""
    call = Call("segmented_reduce")
    source, starts = call.input("values", values), call.input("offsets", offsets)
    return _run(call, source, reduction, out, lambda: [max(starts.buffer.size - 1, 0)])
