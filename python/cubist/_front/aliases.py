"""Refuses a change to an object that Python would show through another name, and a kernel cannot.

After `c = a if x else b`, `c` is a copy. That goes unnoticed unless one of the three is changed
while another may still be read.
"""

import contextlib
import dataclasses
import inspect
import itertools
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from cubist._front import liveness
from cubist._front.state import State
from cubist._lang import trees
from cubist.errors import kernel_error


@dataclasses.dataclass(eq=False)
class Tracked:
    """A mutable object that has been through a join."""

    get: Callable[[], Any]
    twins: set["Tracked"] = dataclasses.field(default_factory=set)
    """Those that are the same object on some path."""


class _Held:
    """For a list or a dict, which has no weak references."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __call__(self) -> Any:
        return self._value

    def references(self) -> int:
        return sys.getrefcount(self._value)


_ONLY_HELD = _Held([]).references()


def is_mutable(value: object) -> bool:
    kind: Any = type(value)
    if hasattr(kind, "__dataclass_params__"):
        return not kind.__dataclass_params__.frozen
    return hasattr(kind, "is_mutable") or kind in (list, dict) or trees.is_record(kind)


def _name_that_reaches(objects: Iterable[Tracked]) -> str | None:
    """One of the user's variables that may still be read."""
    alive = {id(value) for each in objects if (value := each.get()) is not None}
    frame, line = inspect.currentframe() if alive else None, None
    while frame is not None and "records_kernel" not in frame.f_code.co_varnames:
        if not trees.is_library(frame.f_globals.get("__name__")):
            line = line or frame.f_lineno
            for name, value in liveness.live_locals(frame, line).items():
                if not alive.isdisjoint(State.of_values([value]).seen):
                    return name
            # The frames around a block's are of the same function, and stand at its start.
            line = line if frame.f_code.co_name.startswith("<block") else None
        frame = frame.f_back
    return None


Copies = list[tuple[Tracked, list[Tracked | None]]]
"""Each copy, with the object that it stands for on each path."""


def with_sources(copies: Copies) -> Iterator[tuple[Tracked, Tracked]]:
    for copy, sources in copies:
        for source in filter(None, sources):
            yield from ((copy, twin) for twin in (source, *source.twins))


def with_each_other(copies: Copies) -> Iterator[tuple[Tracked, Tracked]]:
    for (a, first), (b, second) in itertools.combinations(copies, 2):
        if any(x and y and (x is y or x in y.twins) for x, y in zip(first, second, strict=True)):
            yield a, b


def note_twins(pairs: Iterable[tuple[Tracked, Tracked]]) -> None:
    for a, b in pairs:
        a.twins.add(b)
        b.twins.add(a)


class Aliases:
    def __init__(self) -> None:
        self._tracked: dict[int, Tracked] = {}
        self._copies: dict[int, Any] = {}
        self.outside: set[int] = set()
        """What was there before the recording, whose passes would each change it again."""

    def track(self, value: Any) -> Tracked:
        known = self._tracked.get(id(value))
        if known is None or known.get() is not value:
            can_be_weak = type(value).__weakrefoffset__ != 0
            known = self._tracked[id(value)] = Tracked(
                weakref.ref(value) if can_be_weak else _Held(value)
            )
        return known

    def forget_unused(self) -> None:
        """A list that is kept would keep the memory of the tiles in it."""
        count = -1
        while count != len(self._tracked):
            count = len(self._tracked)
            for key, each in list(self._tracked.items()):
                if isinstance(each.get, _Held) and each.get.references() == _ONLY_HELD:
                    each.get = lambda: None
                if each.get() is None:
                    del self._tracked[key]

    def note_copies(self, copies: Copies) -> None:
        note_twins([*with_sources(copies), *with_each_other(copies)])

    def freeze(self, value: Any) -> None:
        """For a copy of an element of memory, which the user takes for the element."""
        if is_mutable(value):
            self._copies[id(value)] = value
        for part in (trees.split(value) or ((), ()))[1]:
            self.freeze(part)

    @contextlib.contextmanager
    def thawing(self) -> Iterator[None]:
        """What is frozen inside stays so only until the end."""
        earlier = dict(self._copies)
        try:
            yield
        finally:
            self._copies = earlier

    def before_change(self, value: Any) -> None:
        if id(value) in self.outside:
            raise kernel_error(
                f"this {type(value).__name__} is from outside the kernel, which cannot change it: "
                "change a copy, or write to an array"
            )
        if id(value) in self._copies:
            raise kernel_error(
                "this changes a copy of an element of memory. Write `p[i].member = ...`, "
                "or `own = p[i]`, change that, and `p[i] = own`"
            )
        known = self._tracked.get(id(value))
        if known is not None and known.get() is value and (name := _name_that_reaches(known.twins)):
            raise kernel_error(
                f"on some paths through a device branch or loop, this object has a second name in "
                f"`{name}`, and the kernel cannot change both. Change it inside the branch, or "
                "take a copy with copy.copy"
            )

    def may_be_same(self, a: Any, b: Any) -> bool:
        return is_mutable(a) and is_mutable(b) and self.track(a) in self.track(b).twins
