"""Structs, and slices of them."""

import dataclasses
import inspect
import sys
import typing
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from cubist._lang import trees
from cubist._lang.memory import (
    Element,
    FlatMemory,
    Origin,
    Reference,
    index_of,
    without_atomic,
)
from cubist._lang.operators import Operand, wrap
from cubist._lang.small_algebra import Complex, Vec3
from cubist._lang.values import native_type
from cubist._native import Handle, StructPosition, StructRange, Type
from cubist._typing import Annotation, Count, Item, cached
from cubist.errors import kernel_error

T = TypeVar("T")


class Array(Annotation[Item, Count]):
    """`Array[F32, 4]` annotates a member that is a list of a fixed length."""


def struct(kind: type[T]) -> type[T]:
    """A dataclass of device types. It serves as a value, a parameter or an element."""
    # Annotations that are text may name what only the caller sees.
    resolved = inspect.get_annotations(kind, locals=dict(sys._getframe(1).f_locals), eval_str=True)
    kind.__annotations__ = resolved
    return dataclasses.dataclass(kind)


@cached
def members_of(item: Any) -> dict[Hashable, Any] | None:
    """The types of its parts. None for a scalar, a vector or an atomic."""
    if typing.get_origin(item) is Array:
        part, count = typing.get_args(item)
        return dict.fromkeys(range(count), part)
    if not isinstance(item, type) or not dataclasses.is_dataclass(item):
        return None
    names = [field.name for field in dataclasses.fields(item)]
    if issubclass(item, Vec3 | Complex):
        return dict.fromkeys(names, item.part_type)
    hints = typing.get_type_hints(item, include_extras=True)
    return {name: hints[name] for name in names}


def node_of(item: Any) -> trees.Node:
    kind = list if typing.get_origin(item) is Array else item
    for base in (Vec3, Complex):
        kind = base if issubclass(kind, base) else kind
    return trees.Node(kind, tuple(members_of(item) or ()))


class Leaf(NamedTuple):
    path: tuple[Hashable, ...]
    native: Type


def leaves_of(item: Any, path: tuple[Hashable, ...] = ()) -> Iterator[Leaf]:
    members = members_of(item)
    if members is None:
        yield Leaf(path, native_type(without_atomic(item)[0]))
    for key, member in (members or {}).items():
        yield from leaves_of(member, (*path, key))


Locate = Callable[[tuple[Hashable, ...]], Handle]


class StructElement(Reference):
    __slots__ = ("_item", "_locate", "_origin", "_path")

    def __init__(
        self, item: Any, path: tuple[Hashable, ...], locate: Locate, origin: Origin
    ) -> None:
        self._item = item
        self._path = path
        self._locate = locate
        self._origin = origin

    def part(self, key: Any) -> Reference | None:
        members = members_of(self._item) or {}
        if isinstance(key, int | Operand) and node_of(self._item).kind in (list, Vec3):
            key = list(members)[key]
        if key not in members:
            return None
        member, path = members[key], (*self._path, key)
        if members_of(member) is not None:
            return StructElement(member, path, self._locate, self._origin)
        return Element(self._locate(path), self._origin, without_atomic(member)[1])

    def _parts(self) -> list[Any]:
        return [self.part(key) for key in members_of(self._item) or ()]

    def read(self) -> Any:
        return node_of(self._item).build([part.read() for part in self._parts()])

    def write(self, value: Any) -> None:
        node = node_of(self._item)
        if node.kind is Complex:
            value = Complex(value)
        parted = trees.split(value)
        is_sequence = isinstance(value, tuple | list) and len(value) == len(node.keys)
        if parted is None or not (is_sequence or set(parted[0].keys) == set(node.keys)):
            raise kernel_error(f"{type(value).__name__} cannot be stored as {node.kind.__name__}")
        given = dict(zip(node.keys if is_sequence else parted[0].keys, parted[1], strict=True))
        for key, part in zip(node.keys, self._parts(), strict=True):
            part.write(given[key])


Place = Callable[[StructRange, tuple[Hashable, ...], StructPosition], Handle]


class StructSlice(FlatMemory):
    """`p[i]` is a copy of a struct, while `p[i].x` reads or writes that member alone."""

    def __init__(self, item: Any, extent: StructRange, place: Place, origin: Origin) -> None:
        self._item = item
        self._extent = extent
        self._place = place
        self.origin = origin

    @staticmethod
    def declare(allocate: Callable[[Type, int], Handle], item: Any, count: int) -> "StructSlice":
        arrays = {leaf.path: allocate(leaf.native, count) for leaf in leaves_of(item)}
        return StructSlice(
            item,
            StructRange.of(count),
            lambda extent, path, at: StructRange.in_array(arrays[path], at),
            Origin("the array"),
        )

    @staticmethod
    def in_buffer(
        item: Any,
        buffer: Handle,
        count: Handle,
        stride: int,
        offsets: Sequence[int],
        origin: Origin,
    ) -> "StructSlice":
        leaves = zip(leaves_of(item), offsets, strict=True)
        places = {leaf.path: (leaf.native, stride, offset) for leaf, offset in leaves}
        return StructSlice(
            item,
            StructRange.of(count),
            lambda extent, path, at: extent.in_buffer(buffer, *places[path], at),
            origin,
        )

    def element_type(self) -> Any:
        return self._item

    def size(self) -> Any:
        return wrap(self._extent.size)

    def refer(self, index: Any) -> Reference:
        at = self._extent.locate(index_of(index))
        return StructElement(
            self._item, (), lambda path: self._place(self._extent, path, at), self.origin
        )

    def subslice(self, offset: Any, count: Any) -> "StructSlice":
        part = self._extent.part(index_of(offset), index_of(count))
        return StructSlice(self._item, part, self._place, self.origin)
