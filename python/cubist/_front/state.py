"""The Python state that a device block can reach.

Python runs both arms of a branch, one after the other. So the state is noted before, put back
between them, and compared afterwards.
"""

import collections
import functools
import operator
import types
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from cubist._front.dependencies import global_names
from cubist._lang import trees
from cubist._lang.values import Vec
from cubist.errors import kernel_error

UNBOUND: Any = object()
_ATOMS = frozenset({int, float, bool, str, bytes, type(None), complex, type, types.ModuleType})


class Slot(NamedTuple):
    """A place that holds one value: a variable, an item or an attribute."""

    read: Callable[[Any, Any], Any]
    write: Callable[[Any, Any, Any], None]
    holder: Any
    key: Any

    @property
    def is_variable(self) -> bool:
        return self.read is _read_cell


def _read_cell(cell: types.CellType, key: None) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return UNBOUND


def _write_cell(cell: types.CellType, key: None, value: Any) -> None:
    if value is not UNBOUND:
        cell.cell_contents = value
    elif _read_cell(cell, key) is not UNBOUND:
        del cell.cell_contents


def _write_item(holder: Any, key: Any, value: Any) -> None:
    holder[key] = value


def _read_item(holder: Any, key: Any) -> Any:
    return holder[key]


def _outline(value: Any) -> object:
    """What must not change in a container: no device variable can stand for it."""
    if isinstance(value, list):
        return len(value)
    if isinstance(value, dict):
        return list(value)
    if isinstance(value, set | collections.deque):
        return [id(each) for each in value]
    if isinstance(value, types.GeneratorType):
        frame = value.gi_frame
        return frame and (frame.f_lasti, [id(each) for each in frame.f_locals.values()])
    if isinstance(value, Iterator) and not trees.is_record(type(value)):
        return operator.length_hint(value)
    if isinstance(value, bytearray):
        return bytes(value)
    return value.tobytes() if _is_numpy_array(value) else list(trees.attributes(value))


def _is_numpy_array(value: object) -> bool:
    return type(value).__name__ == "ndarray"


class State:
    def __init__(self, bodies: Iterable[Any], own_names: Collection[str] = ()) -> None:
        """`own_names` are those of a function's locals, which end with it."""
        self.slots: dict[str, Slot] = {}
        self.entry: dict[str, Any] = {}
        self._outlines: list[tuple[str, Any, object]] = []
        self.objects: dict[str, Any] = {}
        self.seen: set[int] = set()
        self._alive: list[object] = []
        for body in bodies:
            if body is not None:
                self._add_function("", body, own_names)

    @staticmethod
    def of_values(values: Iterable[Any]) -> "State":
        state = State(())
        for number, value in enumerate(values):
            state._add(f"a value {number}", value)
        return state

    def changes(self) -> dict[str, Any]:
        for name, container, outline in self._outlines:
            if _outline(container) != outline:
                raise kernel_error(
                    f"`{name}` grows, shrinks or changes under this device branch or loop, but "
                    "Python runs its body once, at compile time. Assign to items that are there "
                    "already, or use an array from cb.local"
                )
        now = ((name, slot.read(slot.holder, slot.key)) for name, slot in self.slots.items())
        return {name: value for name, value in now if value is not self.entry[name]}

    def write(self, name: str, value: Any) -> None:
        slot = self.slots[name]
        slot.write(slot.holder, slot.key, value)

    def restore(self) -> None:
        for name in self.changes():
            self.write(name, self.entry[name])

    def _is_new(self, value: object) -> bool:
        is_new = id(value) not in self.seen
        self._alive.append(value)  # so that no other object comes to its address
        self.seen.add(id(value))
        return is_new

    def _add_slot(self, name: str, slot: Slot) -> None:
        self.slots[name] = slot
        self.entry[name] = slot.read(slot.holder, slot.key)
        self._add(name, self.entry[name])

    def _add_function(self, prefix: str, function: Any, own_names: Collection[str] = ()) -> None:
        code = function.__code__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if not self._is_new(cell):
                continue
            if name in own_names:
                self._add(name, _read_cell(cell, None))
            else:
                self._add_slot(prefix + name, Slot(_read_cell, _write_cell, cell, None))
        for name in global_names(code):
            self._add(prefix + name, function.__globals__.get(name))
        self._add(f"{prefix}<defaults>", function.__defaults__)
        self._add(f"{prefix}<defaults>", function.__kwdefaults__)

    def _add(self, name: str, value: Any) -> None:
        if type(value) in _ATOMS or not self._is_new(value):
            return
        self.objects[name] = value
        if isinstance(value, Vec):
            self._add_slot(f"{name}'s lanes", Slot(getattr, setattr, value, "_raw"))
        elif isinstance(value, tuple):
            for key, part in enumerate(value):
                self._add(f"{name}[{key}]", part)
        elif isinstance(value, types.FunctionType):
            if not trees.is_library(value.__module__):
                self._add_function(f"{name}.", value)
            self._add(name, getattr(value, "__wrapped__", None))
        elif isinstance(value, types.MethodType):
            self._add(name, (value.__self__, value.__func__))
        elif isinstance(value, types.BuiltinMethodType):
            self._add(name, value.__self__)
        elif isinstance(value, functools.partial):
            self._add(name, (value.func, value.args, value.keywords))
        else:
            self._add_container(name, value)

    def _add_container(self, name: str, value: Any) -> None:
        if isinstance(value, list | dict):
            for key in range(len(value)) if isinstance(value, list) else value:
                self._add_slot(f"{name}[{key!r}]", Slot(_read_item, _write_item, value, key))
        elif trees.is_record(type(value)):
            for key in trees.attributes(value):
                self._add_slot(f"{name}.{key}", Slot(getattr, object.__setattr__, value, key))
        elif not isinstance(
            value, set | collections.deque | bytearray | Iterator
        ) and not _is_numpy_array(value):
            return
        self._outlines.append((name, value, _outline(value)))
