"""Takes tuples, lists, dicts and plain objects apart, and puts them together again."""

import dataclasses
import enum
import sys
import types
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from cubist._typing import cached

_LIBRARIES = sys.stdlib_module_names | {"cubist", "cupy", "jax", "jaxlib", "numpy", "torch"}


def is_library(module: str | None) -> bool:
    """Whether a module is one whose code and state are no part of a kernel."""
    return module is not None and module.partition(".")[0] in _LIBRARIES and not _is_users(module)


@cached
def _is_users(module: str) -> bool:
    """A user's `test.py` or `code.py` has the name of a standard module."""
    top = module.partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None)
    standard = (types.__file__ or "").rpartition("/")[0]
    return top in sys.stdlib_module_names and file is not None and not file.startswith(standard)


class Node(NamedTuple):
    kind: type
    keys: tuple[Hashable, ...]

    def build(self, parts: Iterable[Any]) -> Any:
        if self.kind in (tuple, list):
            return self.kind(parts)
        if issubclass(self.kind, tuple):
            return tuple.__new__(self.kind, parts)
        if self.kind is dict:
            return dict(zip(self.keys, parts, strict=True))
        built: Any = self.kind.__new__(self.kind)
        for key, part in zip(self.keys, parts, strict=True):
            object.__setattr__(built, key, part)  # type: ignore[arg-type]
        return built

    def label(self, key: Hashable) -> str:
        return f"[{key!r}]" if issubclass(self.kind, tuple | list | dict) else f".{key}"


@cached
def is_record(kind: type) -> bool:
    """Whether its objects are no more than their attributes."""
    if issubclass(kind, type | enum.Enum):
        return False
    if dataclasses.is_dataclass(kind) or kind.__name__.endswith("Namespace"):
        return True
    return not any(is_library(base.__module__) for base in kind.__mro__[:-1] or (kind,)) or (
        kind.__new__ is object.__new__ and not is_library(kind.__module__)
    )


def attributes(value: object) -> dict[str, Any]:
    slots = (
        name
        for kind in type(value).__mro__
        for name, member in vars(kind).items()
        if isinstance(member, types.MemberDescriptorType) and not name.startswith("__")
    )
    held = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return held | getattr(value, "__dict__", {})


def split(value: object) -> tuple[Node, list[Any]] | None:
    kind = type(value)
    if kind is list or isinstance(value, tuple):
        parts = list(value)  # type: ignore[call-overload]
        return Node(kind, tuple(range(len(parts)))), parts
    if kind is dict or is_record(kind):
        members = value if isinstance(value, dict) else attributes(value)
        return Node(kind, tuple(members)), list(members.values())
    return None


def map_leaves(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """The others must have the same structure, or be leaves, which then serve all its parts."""
    parted = split(first)
    if parted is None:
        return function(first, *others)
    node, parts = parted
    columns: list[Iterator[Any]] = []
    for other in others:
        own = split(other)
        if own is not None and own[0].keys != node.keys:
            raise TypeError(f"{type(first).__name__} and {type(other).__name__} differ in members")
        columns.append(iter(own[1] if own is not None else [other] * len(parts)))
    return node.build([map_leaves(function, part, *map(next, columns)) for part in parts])
