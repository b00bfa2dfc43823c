"""Bringing data into shared memory by hand: asynchronous copies, and swizzled tiles."""

from typing import Any, NamedTuple, NoReturn

from cubist import _native
from cubist._lang.memory import Addressable, Element, Origin, Slice, index_of
from cubist._lang.values import Value, native_type, type_of
from cubist._lang.views import View, coordinates
from cubist.errors import kernel_error


def copy_async(to: Any, at: Any, source: Any, index: Any) -> None:
    """`cp.async`: starts `to[at] = source[index]`, from a buffer to shared memory."""
    if not isinstance(to, Slice | View | SharedTile) or not isinstance(source, Slice | View):
        raise kernel_error("copy_async takes memory and an index, twice: (stage, i, input, j)")
    to.origin.on_write()
    _native.copy_async(to.place(at), source.place(index))


class TileShape(NamedTuple):
    element: type[Value]
    rows: int
    columns: int


class SharedTile(Addressable):
    """A matrix in shared memory, swizzled against bank conflicts.

    `tile[row, column]` is an element, and `tile[row, column, width]` a vector of neighbours.
    """

    native: _native.SharedTile
    origin = Origin("the tile")

    def __init__(self, element: type[Value], rows: int, columns: int) -> None:
        self.native = SharedTiles(1, element, rows, columns)[0].native

    def shape(self) -> TileShape:
        element, rows, columns = self.native.shape()
        return TileShape(type_of(element), rows, columns)

    def bytes(self) -> int:
        return self.native.bytes()

    def panel_columns(self) -> int:
        return self.native.panel_columns()

    def panel_rows(self) -> int:
        return self.native.panel_rows()

    def data(self) -> Slice:
        return Slice(self.native.data(), self.origin)

    def rows(self, first: Any, count: int) -> "SharedTile":
        return _wrap(self.native.rows(index_of(first), count))

    def columns(self, first: Any, count: int) -> "SharedTile":
        return _wrap(self.native.columns(index_of(first), count))

    def place(self, index: Any) -> _native.Handle:
        if not isinstance(index, tuple) or len(index) not in (2, 3):
            raise kernel_error("a SharedTile takes [row, column] or [row, column, width]")
        return self.native.at(coordinates(index[:2]), (*index, 1)[2])

    def refer(self, index: Any) -> Element:
        return Element(self.place(index), self.origin, False)

    def __iter__(self) -> NoReturn:
        raise kernel_error("a SharedTile is read by position: loop over a range of its shape")


def _wrap(native: _native.SharedTile) -> SharedTile:
    tile = object.__new__(SharedTile)
    tile.native = native
    return tile


class SharedTiles:
    """Tiles of one shape in one array, such as the stages of a pipeline."""

    def __init__(self, count: int, element: type[Value], rows: int, columns: int) -> None:
        self._count = count
        self._native = _native.SharedTiles.declare(count, native_type(element), rows, columns)

    def __getitem__(self, index: Any) -> SharedTile:
        if isinstance(index, int) and index >= self._count:
            raise IndexError(f"there are only {self._count} tiles")
        return _wrap(self._native.tile(index_of(index)))
