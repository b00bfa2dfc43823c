"""Loads, stores, reductions and scans by a whole cube, like CUB's `Block` family, inside kernels.

A value is a number, a vector, or a struct, tuple or list of them. Every unit must make the call.
With a `group`, each run of so many units works by itself.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from cubist import _native
from cubist._front.callbacks import pure
from cubist._front.control import branch
from cubist._lang import cooperation, math, trees
from cubist._lang.operators import raw_of, wrap
from cubist._lang.promotion import convert
from cubist._lang.values import Value, handle_of, storable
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


def _own_positions(memory: Any, count: int) -> list[Any]:
    if getattr(memory, "ndim", 1) != 1:
        raise kernel_error(f"a cube loads and stores one axis, not {memory.ndim}: take a row first")
    return [cooperation.unit_pos() + k * cooperation.cube_dim() for k in range(count)]


def _where_inside(memory: Any, positions: list[Any], access: Callable[[int], Any]) -> Any:
    """`access(k)` for each position, or 0 past the end, where a launch may report or not check.

    Where all are inside, no branches lie between the accesses, so that they overlap.
    """

    def guarded(k: int) -> Any:
        return branch(positions[k] < memory.size(), lambda: access(k), lambda: 0)

    numbers = range(len(positions))
    return branch(
        positions[-1] < memory.size() if positions else True,
        lambda: tuple(map(access, numbers)),
        lambda: tuple(map(guarded, numbers)),
    )


def cube_load(
    memory: Any, count: int, *, type: type[Value] | None = None, fill: Any = 0
) -> list[Any]:
    """This unit's `count` elements of one axis, a cube apart. Those past the end are `fill`."""
    positions = _own_positions(memory, count)
    values = _where_inside(memory, positions, lambda k: memory[positions[k]])
    pairs = zip(positions, values if type is None else map(type, values), strict=True)
    return [math.select(at < memory.size(), value, fill) for at, value in pairs]


def cube_store(memory: Any, values: Iterable[Any]) -> None:
    """Stores them where `cube_load` reads. Those past the end are dropped."""
    values = list(values)
    positions = _own_positions(memory, len(values))

    def store(k: int) -> int:
        memory[positions[k]] = values[k]
        return 0

    _where_inside(memory, positions, store)
