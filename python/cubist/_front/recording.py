"""One recording of a function, and what its passes learn.

A device variable is declared before the branch or the loop that assigns it, but its type shows only
inside. So a pass notes what it lacked as hints, and the function runs again until nothing is new.
"""

import contextlib
import dataclasses
import gc
import re
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeVar

from cubist import _native
from cubist._front.aliases import Aliases
from cubist._front.dynamo import untraced
from cubist._front.state import State
from cubist._lang import promotion
from cubist._native import Element
from cubist.errors import KernelError, kernel_error, located

T = TypeVar("T")

_MOST_PASSES = 1000


@dataclasses.dataclass
class Site:
    """One execution of a branch, a loop or a call. It is found again in each pass."""

    inner: dict[Hashable, "Site"] = dataclasses.field(default_factory=dict)
    hints: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    """By join, and by the name of what is joined: the variables that it needs."""
    needs: set[str] = dataclasses.field(default_factory=set)
    """The scopes or the device loop that a jump under a device condition has asked for."""
    twins: set[tuple[Hashable, Hashable]] = dataclasses.field(default_factory=set)
    """For a loop: the names of objects that may be one and the same after its first trip."""


class Pass:
    """The state of one run of the function."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._visits: Counter[Hashable] = Counter()
        self.is_stale = False
        self.failure: Exception | None = None
        """One that left a device block open, even if the user's code has caught it."""
        self.undefined: dict[str, str] = {}
        """Why each name has no value since paths met."""
        self.loops: list[Any] = []
        self.functions: list[Any] = []
        self.aliases = Aliases()
        self.blocks = 0
        self.pipelines = 0
        """How many device blocks and loops over `for_tiles` are open."""

    def next_site(self, place: Hashable) -> Site:
        key = place, self._visits[place]
        self._visits[place] += 1
        return self._site.inner.get(key) or self._site.inner.setdefault(key, Site())

    @contextlib.contextmanager
    def inside(self, site: Site) -> Iterator[None]:
        outer = self._site, self._visits
        self._site, self._visits = site, Counter()
        try:
            yield
        finally:
            self._site, self._visits = outer


class _Current(threading.local):
    running: Pass | None = None


_current = _Current()
in_any_thread: list[object] = []
"""An item for each running pass. While it is empty, a launch need not ask about its thread."""


def current() -> Pass:
    if _current.running is None:
        raise kernel_error("this works only inside a kernel")
    return _current.running


def is_recording() -> bool:
    return _current.running is not None


def _call(records_kernel: Callable[[], T]) -> T:
    return records_kernel()


@contextlib.contextmanager
def leaving_alone(values: Iterable[Any]) -> Iterator[None]:
    """For what is from outside the kernel. Each pass would change it again."""
    state = State.of_values(values)
    current().aliases.outside |= state.seen
    yield
    for name, slot in state.slots.items():
        if slot.is_variable and slot.read(slot.holder, slot.key) is not state.entry[name]:
            state.write(name, state.entry[name])
            raise KernelError(
                f"a kernel cannot assign `{name.rpartition('.')[2]}`, which is from outside it: "
                "write the result to an array"
            )


class _Collector:
    """A tile gives its memory back when it is dropped, which must happen alike in each run."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pauses = 0
        self._was_enabled = False

    def pause(self) -> None:
        with self._lock:
            self._was_enabled = gc.isenabled() if self._pauses == 0 else self._was_enabled
            self._pauses += 1
            gc.disable()

    def resume(self) -> None:
        with self._lock:
            self._pauses -= 1
            if self._pauses == 0 and self._was_enabled:
                gc.enable()


_collector = _Collector()


class Recording:
    """Lasts for all the runs that the tracer makes of one function."""

    def __init__(self) -> None:
        self._sites: dict[Hashable, Site] = {}
        self._discarded = 0

    def run(
        self, function: Callable[[], T], variant: Hashable = None, real: Element = Element.F32
    ) -> T:
        """Hints depend on the function's arguments, whose types `variant` tells apart."""
        outer, this = _current.running, Pass(self._sites.setdefault(variant, Site()))
        _current.running = this
        in_any_thread.append(None)
        promotion.defaults.real = real
        _collector.pause()
        try:
            result = untraced(_call)(function)
            if this.failure is not None:
                raise this.failure
            return result
        except NameError as error:
            raise _explained(error, this.undefined) from None
        finally:
            _current.running = outer
            in_any_thread.pop()
            promotion.defaults.real = Element.F32
            _collector.resume()
            if this.is_stale:
                self._discard()

    def _discard(self) -> None:
        self._discarded += 1
        if self._discarded > _MOST_PASSES:
            raise KernelError(
                "the types of this kernel's variables do not settle: give each number that a "
                "device branch or loop assigns its type, as in `total = cb.F32(0)`"
            )
        _native.record_again()


def _explained(error: NameError, undefined: dict[str, str]) -> Exception:
    named = re.search(r"'(\w+)'", str(error))
    where = error.__traceback__
    if named is None or named[1] not in undefined or where is None:
        return error
    while where.tb_next is not None:
        where = where.tb_next
    message = located(where.tb_frame.f_code.co_filename, where.tb_lineno, undefined[named[1]])
    return KernelError(message).with_traceback(error.__traceback__)
