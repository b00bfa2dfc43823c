"""Where paths meet, whatever differs between them becomes a device variable."""

import dataclasses
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from cubist import _native
from cubist._front import aliases, recording
from cubist._front.aliases import Copies, Tracked, is_mutable
from cubist._front.state import UNBOUND, State
from cubist._lang import promotion, trees
from cubist._lang.operators import Operand, try_raw, wrap
from cubist._native import Element, Handle, Tile, Type
from cubist.errors import kernel_error

RESULT = "the result"
_NUMERIC, _HANDLE, _OPAQUE = "numeric", "handle", "opaque"


class Flat(NamedTuple):
    """A value as it was at the end of one path."""

    whole: Any
    structure: Hashable
    leaves: list[Any]
    objects: list[Tracked | None]
    """For each part, from the outside in: the part itself, if it is mutable."""


class Kind(NamedTuple):
    """The type of a device variable. `shape` is a width, or a tile's size."""

    element: Element
    shape: int | tuple[int, int]

    def declare(self) -> Any:
        zero: Any = promotion.convert(0, self.element)
        if isinstance(self.shape, tuple):
            return Tile.full(self.shape, Type(self.element, 1), zero)
        return _native.make(Type(self.element, self.shape), zero)


@dataclasses.dataclass(eq=False)
class _PastTile:
    """All that is kept of a tile that a path has made, whose memory must be free for the next."""

    type: Type
    size: tuple[int, int]

    def __repr__(self) -> str:
        return "a tile of {} x {} of {}".format(*self.size, self.type.element.name)


_ON_DEVICE = Handle | Tile | _PastTile

Kinds = tuple[Kind | None, ...]
"""For each leaf. One that is the same on every path has none."""


def _flatten(whole: Any) -> Flat:
    flat = Flat(whole, None, [], [])
    return flat._replace(structure=_take_apart(whole, flat, ()))


def _take_apart(value: Any, flat: Flat, around: tuple[int, ...]) -> Hashable:
    flat.objects.append(recording.current().aliases.track(value) if is_mutable(value) else None)
    parted = None if id(value) in around else trees.split(value)
    if parted is not None:
        inside = (*around, id(value))
        return parted[0], tuple(_take_apart(part, flat, inside) for part in parted[1])
    raw = try_raw(value)
    flat.leaves.append(value if raw is None else raw)
    return _NUMERIC if raw is not None else _HANDLE if isinstance(value, Handle) else _OPAQUE


def _assemble(structure: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(structure, tuple):
        node, parts = structure
        return node.build([_assemble(part, leaves) for part in parts])
    leaf = next(leaves)
    return wrap(leaf) if structure == _NUMERIC and isinstance(leaf, Handle | Tile) else leaf


def _is_same(a: Any, b: Any) -> bool:
    is_plain = type(a) is type(b) and isinstance(a, int | float | str | bytes)
    return a is b or (is_plain and repr(a) == repr(b))


def _kind_of(leaves: list[Any]) -> Kind | None:
    if not all(isinstance(leaf, int | float | _ON_DEVICE) for leaf in leaves):
        return None
    element = promotion.joined_element(leaves)
    shapes = {getattr(x, "size", x.type.width) for x in leaves if isinstance(x, _ON_DEVICE)}
    shapes.discard(1)
    if element is None or len(shapes) > 1:
        return None
    is_unsigned = element not in promotion.SIGNED | promotion.FLOATS
    if is_unsigned and any(isinstance(leaf, int) and leaf < 0 for leaf in leaves):
        element = promotion.common_element(element, Element.I32)
    return None if element is None else Kind(element, shapes.pop() if shapes else 1)


def _widened(kind: Kind) -> Kind:
    """A sum that starts as Python's 0 should not stay in the narrow type of its terms."""
    if kind.element == Element.Bool or promotion.size_of(kind.element) >= 4:
        return kind
    return kind._replace(element=Element.F32 if kind.element in promotion.FLOATS else Element.I32)


def _describe(flat: Flat) -> str:
    return repr(flat.whole) if isinstance(flat.whole, int | float | str) else _type_name(flat.whole)


def _type_name(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_type_name, value))})"
    return (
        repr(value).strip("<>") if isinstance(value, Operand | _PastTile) else type(value).__name__
    )


def _read(variable: Any) -> Any:
    """A tile is its variable, as a copy would cost memory."""
    return variable if isinstance(variable, Tile) else _native.make(variable.type, variable)


def _assign(variable: Any, value: Any) -> None:
    value = promotion.convert(value, variable.type.element)
    if not isinstance(variable, Tile):
        _native.assign(variable, value)
    elif isinstance(value, Tile):
        variable.assign(value)
    else:
        variable.assign(Tile.full(variable.size, variable.type, value))


def _copies(made: dict[str, list[Tracked | None]], sources: dict[str, list[Flat]]) -> Copies:
    return [
        (copy, [flat.objects[k] for flat in sources[name]])
        for name, objects in made.items()
        if name in sources and all(len(flat.objects) == len(objects) for flat in sources[name])
        for k, copy in enumerate(objects)
        if copy is not None
    ]


class Join:
    """Make it before the blocks whose paths it joins, and call `arrive` at the end of each."""

    def __init__(
        self, site: recording.Site, name: str, state: State, is_loop: bool = False
    ) -> None:
        self._hints: dict[str, Kinds | str] = site.hints.setdefault(name, {})
        self._state = state
        self._is_loop = is_loop
        self._blocks = recording.current().blocks
        self._paths: list[dict[str, Flat]] = []
        self._aliases = recording.current().aliases
        self._trip_starts: dict[str, list[Tracked | None]] = {}
        self._later_twins = site.twins
        self._copied: dict[int, tuple[Tile, int]] = {}
        """By a tile's variable: the tile that it has copied, and that one's version then."""
        self._variables = {
            name: self._declare(name, kinds)
            for name, kinds in self._hints.items()
            if not isinstance(kinds, str)
        }

    def _declare(self, name: str, kinds: Kinds) -> list[Any]:
        """A tile starts as a copy, which the paths that leave it alone need not make again."""
        has_tiles = any(kind and isinstance(kind.shape, tuple) for kind in kinds)
        before = _flatten(self._state.entry.get(name)).leaves if has_tiles else []
        variables = []
        for k, kind in enumerate(kinds):
            if k < len(before) and isinstance(before[k], Tile) and _kind_of([before[k]]) == kind:
                variables.append(before[k].copy())
                self._copied[id(variables[-1])] = before[k], before[k].version
            else:
                variables.append(kind and kind.declare())
        return variables

    def _holds_already(self, variable: Any, leaf: Any) -> bool:
        copied, version = self._copied.get(id(variable), (None, 0))
        # In a loop, an earlier trip may have changed either.
        is_first_use = recording.current().blocks - self._blocks <= (0 if self._is_loop else 1)
        is_unchanged = copied is not None and copied is leaf and copied.version == version
        return variable is leaf or (is_first_use and is_unchanged)

    @property
    def paths(self) -> int:
        return len(self._paths)

    def arrive(self, result: Any = None) -> None:
        entry = self._state.entry
        values = {name: entry[name] for name in self._variables if name in entry}
        values |= self._state.changes() | {RESULT: result}
        path = {name: _flatten(value) for name, value in values.items()}
        moves = [
            (variable, leaf)
            for name, variables in self._variables.items()
            if name in path and len(variables) == len(path[name].leaves)
            for variable, leaf in zip(variables, path[name].leaves, strict=True)
            if variable is not None and not self._holds_already(variable, leaf)
            if _kind_of([variable, leaf]) == _kind_of([variable])
        ]
        self._paths.append({name: self._without_new_tiles(name, x) for name, x in path.items()})
        # As in `a, b = b, a`: one tile may be assigned before it is read.
        assigned = {id(variable) for variable, _ in moves}
        for variable, leaf in [(v, x.copy() if id(x) in assigned else x) for v, x in moves]:
            _assign(variable, leaf)

    def _without_new_tiles(self, name: str, flat: Flat) -> Flat:
        if not any(isinstance(leaf, Tile) for leaf in flat.leaves):
            return flat
        older = set(map(id, _flatten(self._state.entry.get(name)).leaves))
        is_new = [isinstance(leaf, Tile) and id(leaf) not in older for leaf in flat.leaves]
        pairs = zip(flat.leaves, is_new, strict=True)
        leaves = [_PastTile(leaf.type, leaf.size) if new else leaf for leaf, new in pairs]
        return (
            flat._replace(whole=_assemble(flat.structure, iter(leaves)), leaves=leaves)
            if any(is_new)
            else flat
        )

    def start_trip(self) -> None:
        """For a loop: gives each name what it has at the start of any iteration."""
        self._state.restore()
        self._aliases.forget_unused()
        sources = {}
        for name, hint in self._hints.items():
            first = self._paths[0].get(name)
            if isinstance(hint, str) and name in self._state.slots:
                self._undefine(name, hint)
            elif first is not None and len(first.leaves) == len(hint) and name != RESULT:
                self._state.write(name, start := self._merged(first, self._variables[name]))
                self._trip_starts[name], sources[name] = _flatten(start).objects, [first]
        self._aliases.note_copies(_copies(self._trip_starts, sources))
        named = self._named_objects()
        pairs = [(named[a], named[b]) for a, b in self._later_twins if a in named and b in named]
        older = [
            (a, twin)
            for a, b in pairs
            if b not in self._starts()
            for twin in b.twins - self._starts()
        ]
        aliases.note_twins(pairs + older)

    def _starts(self) -> set[Tracked]:
        return {each for objects in self._trip_starts.values() for each in objects if each}

    def _named_objects(self) -> dict[Hashable, Tracked]:
        """Those from before the loop and at a trip's start, by names that hold in every pass."""
        before = self._state.objects.items() if self._trip_starts else ()
        named: dict[Hashable, Tracked] = {
            name: self._aliases.track(x) for name, x in before if is_mutable(x)
        }
        for name, objects in self._trip_starts.items():
            named |= {(name, k): each for k, each in enumerate(objects) if each is not None}
        return named

    def _note_later_twins(self, sources: dict[str, list[Flat]]) -> None:
        """Only after a loop is it known what the copies stand for at the start of later trips."""
        names = {each: name for name, each in self._named_objects().items()}
        copies, starts = _copies(self._trip_starts, sources), self._starts()
        pairs = [(a, b) for a, b in aliases.with_sources(copies) if b in names and b not in starts]
        new = [(a, b) for a, b in (*pairs, *aliases.with_each_other(copies)) if b not in a.twins]
        if new:
            self._later_twins |= {(names[a], names[b]) for a, b in new}
            recording.current().is_stale = True

    def finish(self) -> Any:
        """Gives each name what it has on whichever path was taken, and returns the result."""
        self._state.restore()
        sources, needs = {}, {}
        for name in dict.fromkeys(name for path in self._paths for name in path):
            entry = _flatten(self._state.entry.get(name, UNBOUND))
            sources[name] = [path.get(name, entry) for path in self._paths]
            needs[name] = self._needed(name, entry, sources[name])
            self._note(name, needs[name], entry)
        result, copies = None, {}
        for name, (first, *others) in sources.items():
            if isinstance(kinds := needs[name], str):
                self._undefine(name, kinds)
                continue
            value = first.whole
            if any(kinds) or any(other.objects != first.objects for other in others):
                value = self._merged(first, self._variables.get(name) or [None] * len(kinds))
                copies[name] = _flatten(value).objects
            if name == RESULT:
                result = value
            else:
                self._state.write(name, value)
        self._note_later_twins(sources)
        self._aliases.note_copies(_copies(copies, sources))
        return result

    def _needed(self, name: str, entry: Flat, flats: list[Flat]) -> Kinds | str:
        """Or the reason why no variables will do."""
        quoted = name if name == RESULT else f"`{name}`"
        if any(flat.whole is UNBOUND for flat in flats):
            earlier = recording.current().undefined.get(name)
            return earlier or (
                f"{quoted} is assigned on only some paths through a device branch or loop: "
                "give it a value before"
            )
        kinds: list[Kind | None] = []
        is_alike = all(flat.structure == flats[0].structure for flat in flats)
        for k, leaves in enumerate(zip(*(flat.leaves for flat in flats), strict=False)):
            # A device value that was made on a path is not visible after it.
            before = entry.leaves[k] if entry.structure == flats[0].structure else None
            kept = before if isinstance(leaves[0], _ON_DEVICE) else leaves[0]
            if all(_is_same(leaf, kept) for leaf in leaves):
                kinds.append(None)
            elif (kind := _kind_of(list(leaves))) is not None:
                is_sum = self._is_loop and isinstance(before, int | float)
                kinds.append(_widened(kind) if is_sum else kind)
            else:
                is_alike = False
        if is_alike:
            return tuple(kinds)
        if all(hasattr(flat.whole, "is_assigned_by_method") for flat in flats):
            return f"{quoted} is assigned under device control: write {name}.assign(other)"
        described = " or ".join(dict.fromkeys(map(_describe, flats)))
        return (
            f"{quoted} would be {described}, as a device branch or loop decides. Only numbers, "
            "vectors and tiles of types that mix can depend on that, alone or in a tuple, a list "
            "or a struct. An IntEnum is a number. For memory, choose an offset and take the "
            "subslice afterwards"
        )

    def _note(self, name: str, kinds: Kinds | str, entry: Flat) -> None:
        hint: Kinds | str | None = kinds
        if isinstance(kinds, str):
            hint = kinds if self._is_loop and entry.whole is not UNBOUND else None
        elif name == RESULT and not any(kinds):
            hint = None
        earlier = self._hints.pop(name, None)
        if hint is not None:
            self._hints[name] = hint
        if hint == earlier or (isinstance(hint, str) and isinstance(earlier, str)):
            return
        recording.current().is_stale = True
        self._variables.pop(name, None)
        if not isinstance(kinds, str):
            self._variables[name] = [kind and kind.declare() for kind in kinds]

    def _merged(self, first: Flat, variables: list[Any]) -> Any:
        pairs = zip(variables, first.leaves, strict=True)
        leaves = (leaf if variable is None else _read(variable) for variable, leaf in pairs)
        return _assemble(first.structure, leaves)

    def _undefine(self, name: str, reason: str) -> None:
        """Python refuses to read it. Many a temporary is never read again."""
        if name == RESULT or not self._state.slots[name].is_variable:
            raise kernel_error(reason)
        recording.current().undefined[name.rpartition(".")[2]] = reason
        self._state.write(name, UNBOUND)
