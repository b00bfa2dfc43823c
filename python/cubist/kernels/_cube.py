"""Loads, stores, reductions and scans by a whole cube, like CUB's `Block` family, inside kernels.

A value is a number, a vector, or a struct, tuple or list of them. Every unit must make the call.
With a `group`, each run of so many units works by itself.
"""

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from cubist import _native
from cubist._front.callbacks import pure
from cubist._front.control import branch
from cubist._lang import cooperation, math, trees
from cubist._lang.operators import raw_of, wrap
from cubist._lang.promotion import convert
from cubist._lang.values import Bool, Value, handle_of, storable
from cubist._lang.views import View
from cubist._native import Element, Handle
from cubist.errors import kernel_error


class Scanned(NamedTuple):
    """What a scan gives each unit. `exclusive` is the identity for the first."""

    inclusive: Any
    exclusive: Any
    total: Any


def _converted(value: Any, old: Element, new: Element) -> Any:
    handle = handle_of(value)
    return wrap(convert(handle, new) if handle.type.element == old else handle)  # type: ignore[arg-type]


class _Parts:
    """Values like the model, as the library's flat lists of numbers. There a Bool is a U32."""

    def __init__(self, model: Any) -> None:
        self._model = trees.map_leaves(lambda leaf: wrap(handle_of(leaf)), model)

    def split(self, value: Any) -> list[Handle]:
        handles: list[Handle] = []

        def add(model: Any, leaf: Any) -> None:
            kind = raw_of(model).type
            typed = wrap(_native.make(kind, storable(leaf, kind.element)))
            handles.append(handle_of(_converted(typed, Element.Bool, Element.U32)))

        trees.map_leaves(add, self._model, value)
        return handles

    def join(self, handles: Sequence[Handle]) -> Any:
        rest = iter(handles)
        return trees.map_leaves(
            lambda model: _converted(wrap(next(rest)), Element.U32, raw_of(model).type.element),
            self._model,
        )

    def combiner(self, combine: Callable[[Any, Any], Any]) -> Callable[..., list[Handle]]:
        call = pure(combine)
        return lambda a, b: self.split(call(self.join(a), self.join(b)))


def _add(a: Any, b: Any) -> Any:
    return trees.map_leaves(operator.add, a, b)


def _countable(value: Any) -> Any:
    return trees.map_leaves(lambda leaf: _converted(leaf, Element.Bool, Element.I32), value)


def cube_reduce(value: Any, combine: Callable[[Any, Any], Any], *, group: int = 0) -> Any:
    """All the units' values, combined in their order by an associative function."""
    parts = _Parts(value)
    return parts.join(_native.cube_reduce(parts.split(value), parts.combiner(combine), group))


def cube_sum(value: Any, *, group: int = 0) -> Any:
    """`cube_reduce` by addition. A Bool counts as 0 or 1."""
    return cube_reduce(_countable(value), _add, group=group)


def cube_scan(
    value: Any, identity: Any, combine: Callable[[Any, Any], Any], *, group: int = 0
) -> Scanned:
    """The values combined up to each unit. Results that are not used cost nothing."""
    parts = _Parts(value)
    results = _native.cube_scan(
        parts.split(value), parts.split(identity), parts.combiner(combine), group
    )
    return Scanned(*map(parts.join, results))


def cube_prefix_sums(value: Any, *, group: int = 0) -> Scanned:
    """`cube_scan` by addition. A Bool counts as 0 or 1."""
    return cube_scan(_countable(value), 0, _add, group=group)


class _Run(NamedTuple):
    """Neighbours that one unit moves."""

    first: Any
    length: int


def _own_runs(memory: Any, count: int) -> list[_Run]:
    """They depend on `count` alone, so that a store matches a load of any type and strides."""
    if getattr(memory, "ndim", 1) != 1:
        raise kernel_error(f"a cube loads and stores one axis, not {memory.ndim}: take a row first")
    runs, taken = [], 0
    while taken < count:
        length = next(each for each in (8, 4, 2, 1) if each <= count - taken)
        runs.append(_Run(taken * cooperation.cube_dim() + length * cooperation.unit_pos(), length))
        taken += length
    return runs


def _where_inside(
    memory: Any,
    runs: list[_Run],
    access: Callable[[Any, Any, int], Any],
    finish: Callable[[Any, Any], Any] = lambda result, is_inside: result,
) -> Any:
    """`access(memory, position, k)` for the unit's k-th element, or 0 past the end, where a launch
    may report or not check. Each result goes through `finish`.

    Where all are inside, no branches lie between the accesses, so that they overlap.
    """
    if not runs:
        return ()
    first, last = runs[0].first, runs[-1].first + (runs[-1].length - 1)

    def positions(of: Iterable[_Run]) -> Iterable[tuple[int, Any]]:
        return enumerate([run.first + k for run in of for k in range(run.length)])

    def together(target: Any, of: Iterable[_Run]) -> Any:
        results = [access(target, at, k) for k, at in positions(of)]
        return tuple(finish(result, Bool(True)) for result in results)

    def guarded(k: int, at: Any) -> Any:
        is_inside = at < memory.size()
        return finish(branch(is_inside, lambda: access(memory, at, k), lambda: 0), is_inside)

    def by_position() -> Any:
        return branch(
            last < memory.size(),
            lambda: together(memory, runs),
            lambda: tuple(itertools.starmap(guarded, positions(runs))),
        )

    width = runs[0].length
    if width == 1 or not isinstance(memory, View) or memory.last_stride is None:
        return by_position()
    # Offsets that show their alignment let the compiler join each run into vectors.
    start = memory.layout().offset(first) - first
    is_aligned = (memory.last_stride() == 1) & (start % width == 0)
    return branch(
        is_aligned & memory.contains(first) & memory.contains(last),
        lambda: together(
            memory.data(), [_Run(start // width * width + run.first, run.length) for run in runs]
        ),
        by_position,
    )


def cube_load(
    memory: Any, count: int, *, type: type[Value] | None = None, fill: Any = 0
) -> list[Any]:
    """This unit's `count` elements of one axis. Those past the end are `fill`.

    The units take turns, each with 8 neighbours while it needs as many, and then 4, 2 and 1.
    """

    def filled(value: Any, is_inside: Any) -> Any:
        return math.select(is_inside, value if type is None else type(value), fill)

    runs = _own_runs(memory, count)
    return list(_where_inside(memory, runs, lambda source, at, k: source[at], filled))


def cube_store(memory: Any, values: Iterable[Any]) -> None:
    """Stores them where `cube_load` reads. Those past the end are dropped."""
    values = list(values)

    def store(target: Any, at: Any, k: int) -> int:
        target[at] = values[k]
        return 0

    _where_inside(memory, _own_runs(memory, len(values)), store)
