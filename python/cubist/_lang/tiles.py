"""Tiles: small matrices that a whole cube holds."""

import builtins
import inspect
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import Any

from cubist import _native
from cubist._front import recording
from cubist._front.callbacks import pure
from cubist._lang import math, promotion
from cubist._lang.loops import Pipelined
from cubist._lang.memory import Slice, index_of
from cubist._lang.operators import Operand, raw_of, register_wrapper, try_raw, wrap
from cubist._lang.plane_matrix import PlaneMatrix
from cubist._lang.values import Value, cast, condition, handle_of, native_type, type_of
from cubist._lang.views import Tensor, View, coordinates
from cubist._native import Handle, Op, Target, TileMethod
from cubist._runtime.grid import Grid
from cubist._typing import Count, Item
from cubist.errors import kernel_error

Size = tuple[int, int]


def _in_place(op: Op) -> Callable[[Any, Any], Any]:
    def operator(self: "Tile", other: object) -> Any:
        raw, element = try_raw(other), self._raw.type.element
        if raw is None or promotion.joined_element((self._raw, raw)) != element:
            return NotImplemented  # the result has another type, and so is another tile
        if (op == Op.div and element not in promotion.FLOATS) or element.name in ("Bool", "Index"):
            return NotImplemented
        recording.current().aliases.before_change(self)
        self._raw.update(op, promotion.convert(raw, element))
        return self

    return operator


class Tile(Operand):
    """As with NumPy's arrays, `+=` and its like change it in place, and `@` multiplies."""

    __slots__ = ()
    is_mutable = True

    def size(self) -> Size:
        return self._raw.size  # type: ignore[no-any-return]

    def element_type(self) -> type[Value]:
        return type_of(self._raw.type)

    shape, dtype = property(size), property(element_type)

    def copy(self) -> "Tile":
        return _wrap(self._raw.copy())

    __copy__ = copy

    @property
    def T(self) -> "Tile":
        return transposed(self)

    def __matmul__(self, other: "Tile") -> Any:
        return dot(self, other)

    def __repr__(self) -> str:
        return "<a tile of {} x {} of {}>".format(*self.size(), self.element_type().__name__)

    __iadd__ = _in_place(Op.add)
    __isub__ = _in_place(Op.sub)
    __imul__ = _in_place(Op.mul)
    __itruediv__ = _in_place(Op.div)


def _wrap(raw: _native.Tile) -> Tile:
    tile = object.__new__(Tile)
    tile._raw = raw
    return tile


register_wrapper(_native.Tile, _wrap)


def _raw(tile: object) -> _native.Tile:
    if not isinstance(tile, Tile):
        raise kernel_error(f"a tile is needed here, not {type(tile).__name__}")
    return tile._raw  # type: ignore[no-any-return]


class Tiling(_native.Tiling):
    """One configuration of a kernel of tiles, from `tilings`. Pass it as a `Comptime`."""

    compiled_by_value = True

    def __init__(self, native: _native.Tiling) -> None:
        super().__init__(native)
        self._key = self.name(), self.operand.name, self.units

    def grid(self, *cubes: int) -> Grid:
        return Grid(cubes, self.units)

    def __repr__(self) -> str:
        return self.name()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tiling) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def tilings(
    target: Target | _native.Device,
    operand: type[Value],
    *,
    resident_columns: int = 0,
    method: TileMethod | None = None,
    resident_operands: int = 1,
) -> list[Tiling]:
    """Those that are worth trying for products of `operand`, the likeliest first."""
    target = target if isinstance(target, Target) else target.properties().target
    found = _native.tilings(
        target, native_type(operand), resident_columns, method, resident_operands
    )
    return [Tiling(each) for each in found]


class TileScope:
    """Tiles exist only inside `with TileScope(tiling):`."""

    def __init__(self, tiling: Tiling) -> None:
        self._tiling = tiling
        self._scope = _native.TileScope()

    def __enter__(self) -> None:
        self._scope.open(self._tiling)

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._scope.close()


def full(size: Size, value: Any, kind: type[Value]) -> Tile:
    if not recording.is_recording():
        raise kernel_error("full makes a tile in a kernel: for a buffer, use kernels.fill")
    native = native_type(kind)
    given: Any = promotion.convert(raw_of(value), native.element)
    return _wrap(_native.Tile.full(size, native, given))


def row_indices(count: int) -> Tile:
    """One column that counts from 0."""
    return _wrap(_native.Tile.indices(count, True))


def column_indices(count: int) -> Tile:
    """One row that counts from 0."""
    return _wrap(_native.Tile.indices(count, False))


def transposed(tile: Tile) -> Tile:
    return _wrap(_raw(tile).transposed())


def _reductions(op: Op) -> tuple[Callable[[Any], Any], Callable[[Tile], Tile]]:
    def of_rows(tile: Any) -> Any:
        if isinstance(tile, PlaneMatrix) and op != Op.min:
            return tile.reduce_rows(op)
        return _wrap(_raw(tile).reduce_rows(op))

    return of_rows, lambda tile: transposed(of_rows(transposed(tile)))


row_sum, column_sum = _reductions(Op.add)
row_min, column_min = _reductions(Op.min)
row_max, column_max = _reductions(Op.max)


def multiply_accumulate(sums: Tile | PlaneMatrix, a: Any, b: Any) -> None:
    """`sums += a @ b` on the matrix units, for tiles or plane matrices, with none in between."""
    if isinstance(sums, PlaneMatrix):
        return sums.multiply_accumulate(a, b)
    recording.current().aliases.before_change(sums)
    _raw(sums).multiply_accumulate(_raw(a), _raw(b))


def dot(a: Any, b: Any, sums: Tile | None = None) -> Any:
    """The matrix product of tiles, plus `sums`; or the sum of two vectors' products."""
    if not isinstance(a, Tile):
        return math.lane_sum(a * b)
    if sums is None:
        return _wrap(_raw(a).dot(_raw(b)))
    result = sums.copy()
    multiply_accumulate(result, a, b)
    return result


def map(function: Callable[..., Any], *tiles: Tile, type: type[Value] | None = None) -> Tile:
    """Applies device code to each element. It may take the element's row and column as well."""
    parameters = inspect.signature(function).parameters.values()
    required = sum(each.default is each.empty for each in parameters)
    count = len(tiles) + 2 if required == len(tiles) + 2 else len(tiles)
    call = pure(function)

    def each(values: Sequence[Handle]) -> Handle:
        return handle_of(call(*builtins.map(wrap, values[:count])))

    kind = None if type is None else native_type(type)
    return _wrap(_native.Tile.map(kind, each, [_raw(tile) for tile in tiles]))


class TiledTensor(Tensor[Item, Count]):
    """A parameter for an array that is loaded or stored in tiles."""

    def matrix(self, *batch: Any) -> "TiledTensor":
        """The matrix at a position on all axes but the last two."""
        assert isinstance(self._tensor, _native.TiledTensor)
        position = batch[0] if len(batch) == 1 and isinstance(batch[0], tuple | list) else batch
        return TiledTensor(self._tensor.matrix(coordinates(position)), self.origin)

    def tensor(self) -> Tensor:
        return self


def _gathered(kind: Any, vectors: Slice, shape: Sequence[Any], locate: Callable[..., Any]) -> Any:
    call = pure(locate)

    def located(row: Handle, column: Handle) -> tuple[Handle, Any]:
        found = call(wrap(row), wrap(column))
        is_present, index = found if isinstance(found, tuple) else (True, found)
        return condition(is_present), index_of(index)

    return kind.of_vectors(vectors.handle, coordinates(shape), located)


def _matrix(kind: Any, matrix: Any) -> Any:
    if isinstance(matrix, TiledTensor):
        return kind.of_tensor(matrix._tensor)
    if isinstance(matrix, View):
        return kind.of_view(matrix.native)
    raise kernel_error(f"tiles need a TiledTensor or a View, not {type(matrix).__name__}")


class TileSource:
    """A matrix that is computed or gathered.

    `TileSource(F16, shape, read)` calls `read(row, column)` for an element.
    `TileSource(vectors, shape, locate)` calls `locate(row, column)` for an index into a slice of
    vectors, or for the pair `(is_present, index)`. Their elements are cast to `type`, if given.
    """

    def __init__(
        self,
        what: Any,
        shape: Sequence[Any],
        function: Callable[..., Any],
        *,
        type: type[Value] | None = None,
    ) -> None:
        if isinstance(what, Slice):
            self.native = _gathered(_native.TileSource, what, shape, function)
            self.native.type = self.native.type if type is None else native_type(type)
            return
        if type is not None:
            raise kernel_error("a computed TileSource has its type first, and takes no other")
        call = pure(function)
        self.native = _native.TileSource.of_function(
            native_type(what),
            coordinates(shape),
            lambda row, column: handle_of(cast(what, call(wrap(row), wrap(column)))),
        )


class TileTarget:
    """As `TileSource`, with `write(value, row, column)` for each element."""

    def __init__(self, what: Any, shape: Sequence[Any], function: Callable[..., Any]) -> None:
        if isinstance(what, Slice):
            what.origin.on_write()
            self.native = _gathered(_native.TileTarget, what, shape, function)
            return
        call = pure(function)
        self.native = _native.TileTarget.of_function(
            native_type(what), coordinates(shape), lambda *given: call(*builtins.map(wrap, given))
        )


def _source(source: Any) -> Any:
    return source.native if isinstance(source, TileSource) else _matrix(_native.TileSource, source)


def load(source: Any, size: Size, position: Sequence[Any]) -> Tile:
    """The tile at a position of a matrix or of a larger tile. The position counts whole tiles.

    Past the edges it holds zeros.
    """
    whole = _raw(source) if isinstance(source, Tile) else _source(source)
    return _wrap(whole.load(size, coordinates(position)))


def store(target: Any, position: Sequence[Any], tile: Tile) -> None:
    """What lies past the edges is dropped."""
    if isinstance(target, View):
        target.origin.on_write()
    native = (
        target.native if isinstance(target, TileTarget) else _matrix(_native.TileTarget, target)
    )
    native.store(coordinates(position), _raw(tile))


class TileSequence:
    """Successive tiles of a matrix, for `for_tiles`."""

    def __init__(self, native: _native.TileSequence) -> None:
        self.native = native

    def count(self) -> Any:
        return wrap(self.native.count())

    def picked(self, order: Callable[[Any], Any]) -> "TileSequence":
        """The sequence whose tile `k` is tile `order(k)` of this one."""
        call = pure(order)
        return TileSequence(self.native.picked(lambda step: index_of(call(wrap(step)))))


def tiles_across(source: Any, size: Size, first: Sequence[Any] = (0, 0)) -> TileSequence:
    return TileSequence(_native.TileSequence.of(_source(source), size, coordinates(first), False))


def tiles_down(source: Any, size: Size, first: Sequence[Any] = (0, 0)) -> TileSequence:
    return TileSequence(_native.TileSequence.of(_source(source), size, coordinates(first), True))


def for_tiles(*sequences: TileSequence, steps: Any = None) -> Any:
    """`for step, a, b in for_tiles(first, second):` is a loop whose loads run ahead."""
    count = index_of(sequences[0].count() if steps is None else math.max(steps, 0))

    def run(body: Callable[[Any], None]) -> None:
        _native.for_tiles(
            [each.native for each in sequences],
            count,
            lambda step, tiles: body((wrap(step), *builtins.map(_wrap, tiles))),
        )

    return Pipelined(run)
