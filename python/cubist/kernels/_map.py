"""Elementwise kernels and copies, with NumPy's broadcasting."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from cubist._lang import promotion
from cubist._lang.operators import try_raw
from cubist._lang.values import F32, U8, Bool, Float, Int, Value, type_of
from cubist._native import Type
from cubist._runtime.buffer import Buffer, element_type, empty
from cubist._runtime.library_call import Borrowed, LibraryCall
from cubist.errors import ArgumentError
from cubist.kernels._call import Array, Call, Fresh, like
from cubist.kernels._shapes import axis_of, broadcast, with_extent


@dataclasses.dataclass(frozen=True)
class _Elementwise:
    input_types: tuple[type[Value], ...]
    guessed_type: type[Value] | None

    def __call__(self, function: Callable[..., Any], values: Sequence[Any]) -> Any:
        pairs = zip(self.input_types, values, strict=True)
        result = function(*(Bool(x) if kind is Bool else x for kind, x in pairs))
        guess = self.guessed_type
        if guess is not None and _breadth(type(result)) > _breadth(guess):
            raise TypeError(
                f"map's function gives {type(result).__name__}, which an output of its inputs' "
                f"{guess.__name__} cannot hold: give `dtype` or `out`"
            )
        return result


def _breadth(kind: type) -> int:
    if issubclass(kind, Float | float):
        return 2
    return int(kind is not bool and issubclass(kind, Int | int))


def _common_type(name: str, inputs: Sequence[Borrowed]) -> type[Value]:
    elements: list[Any] = [each.dtype.native.element for each in inputs] or [None]
    element = functools.reduce(lambda a, b: a and promotion.common_element(a, b), elements)
    if element is None:
        raise TypeError(f"{name}'s inputs have no common type: give `dtype`")
    return type_of(Type(element, 1))


def typed_number(label: str, value: Any, kind: type[Value]) -> tuple[Type, Any]:
    """For the library's `Number`, which is no Bool. Narrow floats are computed in F32."""
    raw = try_raw(value)
    if not isinstance(raw, int | float):
        raise TypeError(f"{label} needs a number, but was given {type(value).__name__}")
    if kind is Bool:
        return U8.native, int(bool(raw))
    if issubclass(kind, Float):
        return (kind if kind.native.bytes >= 4 else F32).native, float(raw)
    return kind.native, int(raw) if isinstance(raw, int) or raw.is_integer() else raw


def map(
    function: Callable[..., Any], *inputs: Array, out: Array = None, dtype: Any = None
) -> Array:
    """`out = function(*inputs)` for each element. A new output has `dtype`, or else the inputs'."""
    if out is not None and dtype is not None:
        raise TypeError("map takes `out` or `dtype`, but not both")
    call = Call("map")
    arrays = [call.reads(f"inputs[{k}]", array) for k, array in enumerate(inputs)]

    def new_type() -> type[Value]:
        return _common_type("map", arrays) if dtype is None else element_type(dtype)

    def adapter() -> _Elementwise:
        is_guessed = out is None and dtype is None
        return _Elementwise(tuple(x.dtype for x in arrays), new_type() if is_guessed else None)

    bind = call.captures("function", function)
    call.defer("inputs", lambda: [x.buffer for x in arrays])
    call.defer("function", lambda: bind(adapter()))
    call.output("out", out, lambda: Fresh(broadcast(*(x.shape for x in arrays)), new_type()))
    return call.run()


def copy(input: Array, out: Array = None) -> Array:
    """Broadcasts to the output's shape and casts to its type. Within one type, bits are kept."""
    call = Call("copy")
    call.output("out", out, like(call.input("input", input)))
    return call.run()


def fill(out: Array, value: float) -> Array:
    """Sets every element to a number, which an output of integers must hold."""
    call = Call("fill")
    target = call.output("out", out)
    call.defer("value", lambda: typed_number("fill's `value`", value, target().dtype))
    return call.run()


def cast(input: Array, dtype: Any) -> Buffer:
    """A contiguous copy with elements of another type."""
    call = Call("copy")
    source = call.input("input", input)
    call.output("out", None, lambda: Fresh(source.shape, element_type(dtype)))
    return Buffer(call.run())


def concatenate(inputs: Iterable[Array], *, axis: int = 0, dtype: Any = None) -> Buffer:
    """Joins arrays that differ only along one axis, as `dtype` or else their common type."""
    call = LibraryCall("concatenate")
    arrays = [call.reads(f"inputs[{k}]", array) for k, array in enumerate(inputs)]
    with call.start():
        shapes = [each.shape for each in arrays]
        if len({with_extent(shape, axis, 0) for shape in shapes}) != 1:
            raise ArgumentError(f"arrays of the shapes {shapes} cannot be joined along axis {axis}")
        extents = [shape[axis] for shape in shapes]
        dtype = _common_type("concatenate", arrays) if dtype is None else dtype
        out = empty(with_extent(shapes[0], axis, sum(extents)), dtype)
        before = (slice(None),) * axis_of(out.shape, axis)
        for array, end in zip(arrays, itertools.accumulate(extents), strict=True):
            copy(array.buffer, out[(*before, slice(end - array.shape[axis], end))])
    call.finish()
    return out


def permute(input: Array, order: Sequence[int]) -> Buffer:
    """A contiguous copy whose axis `k` is axis `order[k]` of the input."""
    call = Call("permute", order=order)
    call.input("input", input)
    return Buffer(call.answer())


def contiguous(input: Array) -> Buffer:
    """The input on the call's device if it is contiguous, and else a copy that is."""
    call = LibraryCall("contiguous")
    source = call.reads("input", input)
    with call.start(outlives_call=True):
        result = source.buffer if source.buffer.is_contiguous() else copy(source.buffer)
    call.finish()
    return result
