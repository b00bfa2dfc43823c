"""How each argument reaches a kernel.

An argument is taken apart into leaves, which are scalars and arrays, and a form. Equal forms share
compiled code. While recording, the form makes the kernel's parameter from the tracer's leaves.
"""

import dataclasses
import functools
import math
import numbers
import types
import typing
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Annotated, Any, Protocol, TypeVar

from cubist._front.dependencies import Dependencies, global_names
from cubist._lang import promotion, trees
from cubist._lang.memory import Memory, Origin, Slice, without_atomic
from cubist._lang.operators import try_raw, wrap
from cubist._lang.prepared import Prepared
from cubist._lang.structs import StructSlice, leaves_of, members_of
from cubist._lang.tiles import TiledTensor
from cubist._lang.values import I32, Float, Int, Value
from cubist._lang.views import Tensor, View
from cubist._native import Element, Family, Leaf, Passing
from cubist._runtime.buffer import element_type
from cubist._runtime.exchange import is_array
from cubist._runtime.struct_arrays import StructLayout, layout_of

T = TypeVar("T")

_COMPTIME = "compiled in"
Comptime = Annotated[T, _COMPTIME]
"""A parameter that is compiled in, and stays a Python value. Each distinct one compiles anew."""

_PASSINGS = {Slice: Passing.slice, Tensor: Passing.tensor, TiledTensor: Passing.tiled_tensor}


class Leaves(Protocol):
    """The tracer's leaves, in order."""

    from_outside: list[Any]
    """The Python objects that the kernel gets as they are."""

    def take(self, name: str) -> tuple[Any, Origin]: ...


class Form(Hashable, Protocol):
    def leaves(self, name: str) -> Iterator[Leaf]: ...

    def build(self, name: str, given: Leaves) -> Any: ...


def _noting_doubles(parameter: Any) -> Any:
    item = parameter.element_type() if isinstance(parameter, Memory) else type(parameter)
    if any(leaf.native.element == Element.F64 for leaf in leaves_of(item)):
        promotion.defaults.real = Element.F64
    return parameter


@dataclasses.dataclass(frozen=True)
class ScalarForm:
    element: Element

    def leaves(self, name: str) -> Iterator[Leaf]:
        yield Leaf(name, Passing.scalar, self.element, Family.any, 1, None)

    def build(self, name: str, given: Leaves) -> Any:
        return _noting_doubles(wrap(given.take(name)[0]))


@dataclasses.dataclass(frozen=True)
class ArrayForm:
    kind: type
    item: Any = Value
    is_atomic: bool = False
    rank: int | None = None

    def leaves(self, name: str) -> Iterator[Leaf]:
        native = getattr(self.item, "native", None)
        element, width = native and native.element, getattr(self.item, "lanes", 1)
        yield Leaf(name, _PASSINGS[self.kind], element, self.item.family, width, self.rank)

    def build(self, name: str, given: Leaves) -> Any:
        return _noting_doubles(self.kind(*given.take(name), self.is_atomic))


@dataclasses.dataclass(frozen=True)
class StructsForm:
    item: Any
    layout: StructLayout
    rank: int | None
    """Of a `Tensor`, whose extents follow the count."""

    def leaves(self, name: str) -> Iterator[Leaf]:
        yield Leaf(name, Passing.slice, self.layout.element, Family.any, 1, None)
        for _ in range(1 + (self.rank or 0)):
            yield Leaf(name, Passing.scalar, Element.Index, Family.any, 1, None)

    def build(self, name: str, given: Leaves) -> Any:
        (buffer, origin), (count, _) = given.take(name), given.take(name)
        stride, offsets, _ = self.layout
        data = _noting_doubles(
            StructSlice.in_buffer(self.item, buffer, count, stride, offsets, origin)
        )
        if self.rank is None:
            return data
        return View(data, [wrap(given.take(name)[0]) for _ in range(self.rank)])


@dataclasses.dataclass(frozen=True)
class PreparedForm:
    kind: type[Prepared]
    parts: tuple[tuple[str, Passing], ...]

    def leaves(self, name: str) -> Iterator[Leaf]:
        for label, passing in self.parts:
            yield Leaf(name + label, passing, Element.Index, Family.any, 1, None)

    def build(self, name: str, given: Leaves) -> Any:
        return self.kind.of_native([given.take(name)[0] for _ in self.parts][-1])


@dataclasses.dataclass(unsafe_hash=True, slots=True)  # a frozen one is slow to make
class ConstantForm:
    key: object
    value: Any = dataclasses.field(compare=False)

    def leaves(self, name: str) -> Iterator[Leaf]:
        return iter(())

    def build(self, name: str, given: Leaves) -> Any:
        given.from_outside.append(self.value)
        return self.value


@dataclasses.dataclass(frozen=True)
class TreeForm:
    """A struct, a container, or a function with the arrays that it has captured."""

    key: Hashable
    labels: tuple[str, ...]
    parts: tuple[Form, ...]
    assemble: Callable[[list[Any]], Any] = dataclasses.field(compare=False)

    def leaves(self, name: str) -> Iterator[Leaf]:
        for label, part in zip(self.labels, self.parts, strict=True):
            yield from part.leaves(name + label)

    def build(self, name: str, given: Leaves) -> Any:
        pairs = zip(self.labels, self.parts, strict=True)
        built = self.assemble([part.build(name + label, given) for label, part in pairs])
        if isinstance(built, types.FunctionType):
            given.from_outside.append(built)
        return built


def _scalar_type(annotation: Any) -> Any:
    if not isinstance(annotation, type):
        return None
    is_own = issubclass(annotation, Value) and hasattr(annotation, "native")
    is_numpys = annotation.__module__ == "numpy" and issubclass(annotation, numbers.Number)
    if annotation in (float, bool) or is_numpys or (is_own and not hasattr(annotation, "lanes")):
        return element_type(annotation)
    return None


def _array_form(annotation: Any) -> ArrayForm | None:
    kind = typing.get_origin(annotation) or annotation
    if not isinstance(kind, type) or kind not in _PASSINGS:
        return None
    item, *rank = typing.get_args(annotation) or (Value,)
    item, is_atomic = without_atomic(item)
    item = _scalar_type(item) or ({int: I32}.get(item, item))
    if members_of(item) is None and not (isinstance(item, type) and issubclass(item, Value)):
        raise TypeError(f"{kind.__name__} holds a device type, as in cb.F32, and not {item!r}")
    if members_of(item) is not None and kind is TiledTensor:
        raise TypeError("tiles hold numbers, and not structs")
    return ArrayForm(kind, item, is_atomic, *rank)


def fixed_form(annotation: Any) -> Form | None:
    """If the annotation alone decides it, and the argument is the only leaf."""
    if (array := _array_form(annotation)) is not None:
        return array if members_of(array.item) is None else None
    scalar = None if annotation is float else _scalar_type(annotation)
    return scalar and ScalarForm(scalar.native.element)


def is_comptime(annotation: Any) -> bool:
    return _COMPTIME in getattr(annotation, "__metadata__", ())


def is_plain_constant(value: Any) -> bool:
    """Whether its type and its value say all about it."""
    kind = type(value)
    return kind in (int, bool, str) or value is None or hasattr(kind, "compiled_by_value")


def _parameter_type(value: Any) -> Any:
    kind = getattr(type(value), "parameter_type", None)
    return kind if hasattr(kind, "parts_of") else None


def _holds_doubles(value: Any) -> bool:
    dtype = getattr(value, "dtype", None) if is_array(value) else None
    if getattr(dtype, "names", None) is not None:
        return "f8" in str(dtype)
    name = getattr(dtype, "__name__", None) or getattr(dtype, "char", None) or str(dtype)
    return name in ("F64", "d", "D", "torch.float64", "torch.complex128")


class Splitter:
    """Takes one call's arguments apart."""

    def __init__(self, attribute_names: set[str], arguments: Sequence[Any] = ()) -> None:
        self._arguments = arguments
        self.leaves: list[Any] = []
        self._attribute_names = attribute_names

    def constant(self, value: Any) -> ConstantForm:
        if is_plain_constant(value):
            return ConstantForm((type(value), value), value)
        return ConstantForm(Dependencies(value, self._attribute_names).key, value)

    def form(self, annotation: Any, value: Any, name: str) -> Form:
        if is_comptime(annotation):
            return self.constant(value)
        if typing.get_origin(annotation) in (typing.Union, types.UnionType):
            options = [each for each in typing.get_args(annotation) if each is not type(None)]
            is_plain = value is not None and len(options) == 1
            return self.form(options[0] if is_plain else None, value, name)
        if (fixed := fixed_form(annotation)) is not None:
            self.leaves.append(value)
            return fixed
        if (array := _array_form(annotation)) is not None:
            return self._structs(array, value, name)
        kind = annotation if hasattr(annotation, "parts_of") else _parameter_type(value)
        if kind is not None:
            parts = kind.parts_of(value, name)
            self.leaves += (part.value for part in parts)
            return PreparedForm(kind, tuple((part.label, part.passing) for part in parts))
        if hasattr(annotation, "lanes"):
            lanes = self._tree(tuple(value), [annotation.lane_type] * len(value), name)
            return dataclasses.replace(lanes, assemble=lambda parts: annotation(*parts))
        return self._inferred(annotation, value, name)

    def _structs(self, declared: ArrayForm, value: Any, name: str) -> Form:
        layout, plain, count = layout_of(declared.item, value, name)
        self.leaves += plain, count
        if declared.kind is Slice:
            return StructsForm(declared.item, layout, None)
        # The last axis of an array of numbers holds each struct's.
        is_whole = getattr(value.dtype, "names", None) or "complex" in str(value.dtype)
        shape = tuple(value.shape) if is_whole else tuple(value.shape[:-1])
        if math.prod(shape) != count or declared.rank not in (None, len(shape)):
            raise ValueError(f"{name} cannot have the shape {tuple(value.shape)}")
        self.leaves += shape
        return StructsForm(declared.item, layout, len(shape))

    def _inferred(self, annotation: Any, value: Any, name: str) -> Form:
        members = members_of(annotation) if isinstance(annotation, Hashable) else None
        if members is not None:
            return self._struct(annotation, members, value, name)
        is_open = isinstance(annotation, type) and issubclass(annotation, Value | int | float)
        if (raw := try_raw(value)) is not None and (is_open or not hasattr(value, "name")):
            return self._scalar(annotation, value, raw, name)
        if is_open:
            raise TypeError(f"{name} needs a number, but was given {type(value).__name__}")
        if is_array(value):
            self.leaves.append(value)
            return ArrayForm(Tensor)
        if isinstance(value, types.FunctionType):
            return self._closure(value)
        if isinstance(value, functools.partial):
            parts = self._tree((value.func, value.args, value.keywords), [None] * 3, name)
            return dataclasses.replace(
                parts, assemble=lambda x: functools.partial(x[0], *x[1], **x[2])
            )
        if (parted := trees.split(value)) is not None:
            declared = members_of(type(value)) or {}
            return self._tree(value, [declared.get(key) for key in parted[0].keys], name)
        return self.constant(value)

    def _scalar(self, annotation: Any, value: Any, raw: Any, name: str) -> Form:
        if isinstance(value, Value):  # such as `cb.F16(1)`
            self.leaves.append(value)
            return ScalarForm(raw.type.element)
        family = getattr({int: Int, float: Float}.get(annotation, annotation), "family", None)
        element = promotion.element_for([float(raw) if family == Family.floating else raw])
        if element == Element.F32 and any(map(_holds_doubles, self._arguments)):
            element = Element.F64
        if (
            hasattr(value, "dtype")
            and annotation is not float
            and (family != Family.floating or isinstance(raw, float))
        ):
            element = element_type(value.dtype).native.element
        if family == Family.integer and isinstance(raw, float):
            raise TypeError(f"{name} needs an integer, but was given {type(value).__name__}")
        self.leaves.append(raw)
        return ScalarForm(element)

    def _struct(self, annotation: Any, members: dict[Hashable, Any], value: Any, name: str) -> Form:
        from cubist._lang.structs import node_of

        node = node_of(annotation)
        if hasattr(value, "__len__") and len(value) == len(members):
            values = list(value)
        elif all(isinstance(key, str) and hasattr(value, key) for key in members):
            values = [getattr(value, str(key)) for key in members]
        else:
            raise TypeError(
                f"{name} needs {node.kind.__name__}, but was given {type(value).__name__}"
            )
        return self._parts(node, values, list(members.values()), name)

    def _tree(self, value: Any, annotations: list[Any], name: str) -> TreeForm:
        parted = trees.split(value)
        assert parted is not None
        return self._parts(*parted, annotations, name)

    def _parts(
        self, node: trees.Node, values: list[Any], annotations: list[Any], name: str
    ) -> TreeForm:
        labels = tuple(map(node.label, node.keys))
        triples = zip(annotations, values, labels, strict=True)
        parts = tuple(self.form(annotation, x, name + label) for annotation, x, label in triples)
        # Its methods may read globals.
        methods = (
            Dependencies(node.kind, self._attribute_names).key
            if node.kind not in (tuple, list)
            else ()
        )
        return TreeForm((node, methods), labels, parts, node.build)

    def _closure(self, function: types.FunctionType) -> Form:
        """The arrays that it names become arguments, and all else is compiled in."""
        code, scope = function.__code__, function.__globals__
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        visible = {name: scope.get(name) for name in global_names(code)}
        visible |= {name: cell.cell_contents for name, cell in cells.items()}
        arrays = {
            name: value
            for name, value in visible.items()
            if is_array(value) or _parameter_type(value)
        }
        parts = tuple(self.form(None, value, name) for name, value in arrays.items())

        def assemble(tensors: list[Any]) -> Any:
            given = dict(zip(arrays, tensors, strict=True))
            closure = tuple(types.CellType(given.pop(x)) if x in given else cells[x] for x in cells)
            names = scope | given if given else scope
            result = types.FunctionType(code, names, None, function.__defaults__, closure)
            result.__kwdefaults__, result.__module__ = function.__kwdefaults__, function.__module__
            return result

        key = Dependencies(function, self._attribute_names, arrays).key
        labels = tuple(f"'s `{name}`" for name in arrays)
        return TreeForm(key, labels, parts, assemble)
