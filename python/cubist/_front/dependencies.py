"""All that a kernel can see apart from its arguments, so that a change compiles it again.

The search starts at a function and follows closures, globals, containers and attributes. Of an
object or a module, it takes the attributes that any code on the way names.
"""

import collections
import dataclasses
import dis
import enum
import functools
import itertools
import operator
import os
import sys
import types
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any

from cubist import _native
from cubist._lang import trees

_MISSING = object()
_BY_VALUE = frozenset({int, bool, str, bytes, type(None), range})

Watched = tuple[Any, str | None, Any]
"""A dict and a key, an object and an attribute, or a function and None; then what that must give.

Reading it runs no Python frame.
"""


class Identical:
    """A key that equals another only for the same object, which it keeps alive."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identical) and other.value is self.value


def _nested(code: types.CodeType) -> list[types.CodeType]:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return [code, *(deeper for each in inner for deeper in _nested(each))]


@functools.lru_cache(maxsize=4096)
def _operands(code: types.CodeType, opnames: tuple[str, ...]) -> tuple[str, ...]:
    instructions = (x for each in _nested(code) for x in dis.get_instructions(each))
    return tuple(dict.fromkeys(x.argval for x in instructions if x.opname in opnames))


def global_names(code: types.CodeType) -> tuple[str, ...]:
    return _operands(code, ("LOAD_GLOBAL", "LOAD_NAME"))


@functools.lru_cache(maxsize=4096)
def _attribute_names(code: types.CodeType) -> frozenset[str]:
    """With its strings, for `getattr`."""
    names = (x for each in _nested(code) for x in (*each.co_names, *each.co_consts))
    return frozenset(name for name in names if isinstance(name, str))


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _version(value: Any) -> Hashable:
    """Of something whose parts are not objects."""
    if isinstance(value, set | frozenset):
        return frozenset(value)
    if isinstance(value, bytearray):
        return bytes(value)
    if hasattr(value, "tobytes"):
        return str(getattr(value, "dtype", "")), getattr(value, "shape", ()), value.tobytes()
    # PyTorch's tensor. One for inference has no version.
    return Identical(value), value.data_ptr(), value.is_inference() or value._version


def _has_version(value: object) -> bool:
    kind = type(value)
    is_array = hasattr(kind, "tobytes")
    return is_array or isinstance(value, set | frozenset | bytearray) or hasattr(kind, "data_ptr")


class Dependencies:
    """`key` is equal for equal surroundings. `hold` is a quick test that nothing has changed."""

    def __init__(
        self,
        root: object,
        names: Iterable[str] = (),
        passed: Collection[str] = (),
        is_kernel: bool = False,
    ) -> None:
        """`passed` are the names in a root function whose values are arguments."""
        self._root, self._passed = root, passed
        self._kernel = root if is_kernel else None
        self._parts: list[object] = []
        self._watched: list[Watched] = []
        self._compared: list[tuple[Callable[[], Any], Any]] = []
        self._seen: dict[int, int] = {}
        self._holders: list[tuple[Any, set[str]]] = []
        self.names = set(names)
        self._alive: list[object] = []  # so that no other object comes to an address in `_seen`
        self._add(root)
        while self._add_attributes():
            pass
        if id(os) in self._seen and not self.names.isdisjoint(("environ", "getenv")):
            self._add(os.environ)
            self._add_attributes()
        self.key = tuple(self._parts)
        self.watched = tuple(self._watched)

    def hold(self) -> bool:
        return _native.are_unchanged(self.watched) and self.hold_by_value()

    def compares_values(self) -> bool:
        return bool(self._compared)

    def hold_by_value(self) -> bool:
        """For what `watched` cannot tell."""
        return not self._compared or all(read() == value for read, value in self._compared)

    def _follow(self, holder: Any, name: str, is_item: bool = False) -> None:
        """An attribute of the holder, or an item."""
        read = holder.get if is_item else functools.partial(getattr, holder)
        value = read(name, _MISSING)
        if value is _MISSING or is_item != (type(holder) is dict):
            self._watched.append((functools.partial(read, name, _MISSING), None, value))
        else:
            self._watched.append((holder, name, value))
        self._add(value)

    def _compare(self, read: Callable[[], Hashable]) -> None:
        self._compared.append((read, read()))
        self._parts.append(read())

    def _add(self, value: Any) -> None:
        kind = type(value)
        if kind in _BY_VALUE or hasattr(kind, "compiled_by_value"):
            self._parts.append((kind, value))
        elif isinstance(value, enum.Enum):
            self._parts.append(value)
            self._add(kind)
        elif kind in (float, complex):
            self._parts.append((kind, repr(value)))
        elif id(value) in self._seen:
            self._parts.append(self._seen[id(value)])
        else:
            self._seen[id(value)] = len(self._seen)
            self._alive.append(value)
            self._parts.append(kind)
            self._add_parts(value)

    def _add_parts(self, value: Any) -> None:
        if isinstance(value, tuple | list | dict | collections.deque):
            if not trees.is_library(type(value).__module__):
                self._add_object(value)
            if isinstance(value, dict):
                self._compare(lambda: tuple(value))
            self._compare(value.__len__)
            parts = value.values() if isinstance(value, dict) else value
            items = tuple(parts)
            self._compared.append((lambda: all(map(operator.is_, parts, items)), True))
            for item in items:
                self._add(item)
        elif isinstance(value, types.FunctionType):
            self._add_function(value)
        elif isinstance(value, types.MethodType):
            self._add((value.__func__, value.__self__))
        elif isinstance(value, functools.partial):
            self._add((value.func, value.args, value.keywords))
        elif isinstance(value, property):
            self._add(value.fget)
        elif _has_version(value):
            self._compare(lambda: _version(value))
        elif isinstance(value, types.ModuleType | type):
            self._parts.append(Identical(value))
            if not trees.is_library(
                value.__module__ if isinstance(value, type) else value.__name__
            ):
                self._add_holder(value)
                for base in getattr(value, "__bases__", ()):
                    self._add(base)
        elif trees.is_record(type(value)):
            self._add_object(value)
        elif hasattr(type(value), "__call__") and hasattr(value, "__wrapped__"):  # noqa: B004
            self._add(value.__wrapped__)
        elif isinstance(value, staticmethod | classmethod | functools.cached_property):
            self._add(getattr(value, "__func__", None) or value.func)  # type: ignore[union-attr]
        else:
            self._parts.append(Identical(value))
            if hasattr(value, "__dict__") and not type(value).__module__.startswith("cubist"):
                self._add_object(value)

    def _add_object(self, value: object) -> None:
        self._add(type(value))
        self._add_holder(value)

    def _add_holder(self, holder: Any) -> None:
        self._holders.append((holder, set()))
        if (members := getattr(holder, "__dict__", None)) is not None:
            # A new attribute comes last.
            last_names = map(next, map(reversed, itertools.repeat(members)), itertools.repeat(None))
            self._watched.append((last_names.__next__, None, next(last_names)))

    def _follow_cell(self, cell: types.CellType) -> None:
        if _contents(cell) is _MISSING:
            self._compare(lambda: _contents(cell) is _MISSING)
        else:
            self._follow(cell, "cell_contents")

    def _add_function(self, function: types.FunctionType) -> None:
        if trees.is_library(function.__globals__.get("__name__")):
            self._parts.append(Identical(function))
            self._add(getattr(function, "__wrapped__", None))
            return
        code = function.__code__
        self._watched.append((function, "__code__", code))
        self._parts.append(Identical(code))
        self.names |= _attribute_names(code)
        passed = self._passed if function is self._root else ()
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name not in passed:
                self._follow_cell(cell)
        for name in global_names(code):
            if name not in passed:
                self._follow(function.__globals__, name, is_item=True)
        for name in _operands(code, ("IMPORT_NAME",)):
            self._follow(sys.modules, name, is_item=True)
        if function is not self._kernel:  # whose defaults are arguments
            self._follow(function, "__defaults__")
            self._follow(function, "__kwdefaults__")
            self._add_holder(function)

    def _add_attributes(self) -> bool:
        """Gives whether there were any new ones, whose code may name yet more."""
        has_grown = False
        for holder, taken in list(self._holders):
            is_namespace = isinstance(holder, type | types.ModuleType)
            members = vars(holder) if is_namespace else trees.attributes(holder)
            is_librarys = not is_namespace and not trees.is_record(type(holder))
            takes_all = not is_namespace and dataclasses.is_dataclass(holder)
            # `getattr` may get any name, but a module has too many to watch.
            is_open = "getattr" in self.names and not isinstance(holder, types.ModuleType)
            for name in [each for each in members if each not in taken]:
                is_named = name in self.names or (is_open and not name.startswith("_"))
                is_special = name.startswith("__") and isinstance(members[name], types.FunctionType)
                # A library's object may serve names or items from a container, as a Module does.
                is_store = is_librarys and isinstance(members[name], dict | list)
                if takes_all or is_special or is_store or is_named:
                    taken.add(name)
                    self._parts.append(name)
                    self._follow(members if is_namespace else holder, name, is_namespace)
                    has_grown = True
        return has_grown
