"""The blocks of a hand-written GEMM, inside kernels: a software pipeline, and register blocking."""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from cubist import _native
from cubist._front.callbacks import pure
from cubist._lang.loops import Pipelined
from cubist._lang.memory import Addressable, Element, Origin, Slice, index_of
from cubist._lang.operators import wrap
from cubist._lang.values import Value, native_type
from cubist._lang.views import coordinates
from cubist.errors import kernel_error


class Lines(NamedTuple):
    """A matrix in a buffer, as contiguous lines. `locate(line)` may stand in for the stride."""

    data: Slice
    start: Any
    stride: Any
    count: Any
    length: Any
    locate: Callable[[Any], Any] | None = None


def _refuse_write() -> NoReturn:
    raise kernel_error("a stage of a TileStream is read-only")


_STAGE = Origin("the stage", _refuse_write)


class StagedTile:
    """One tile of a `TileStream`, in shared memory."""

    def __init__(self, native: _native.StagedTile) -> None:
        self.native = native

    def stride(self) -> int:
        return self.native.stride()

    def data(self) -> Slice:
        return Slice(self.native.data(), _STAGE)

    def from_(self, line: Any, place: Any) -> Slice:
        """The memory from an element on."""
        return Slice(self.native.from_(coordinates((line, place))), _STAGE)


class TileStream:
    """Successive tiles of a matrix, which a `TilePipeline` brings into shared memory."""

    def __init__(
        self,
        source: Lines,
        *,
        lines: int,
        length: int,
        along_lines: bool = False,
        stages: int = 2,
        held: type[Value] | None = None,
        padding_period: int = 1,
    ) -> None:
        wider = None if held is None else native_type(held)
        options = _native.TileStreamOptions(
            lines, length, along_lines, stages, wider, padding_period
        )
        locate = source.locate and pure(source.locate)
        self.native = _native.TileStream.declare(
            source.data.handle,
            coordinates((source.start, source.stride, source.count, source.length)),
            locate and (lambda line: index_of(locate(wrap(line)))),
            options,
        )

    def tile(self, stage: Any) -> StagedTile:
        return StagedTile(self.native.tile(index_of(stage)))


class TilePipeline:
    """Keeps streams in step: `for step, stage in TilePipeline(a, b).run(steps):`."""

    def __init__(self, *streams: TileStream) -> None:
        self._streams = [each.native for each in streams]

    def run(self, steps: Any) -> Any:
        count = index_of(steps)
        return Pipelined(
            lambda body: _native.run_pipeline(
                self._streams, count, lambda step, stage: body((wrap(step), wrap(stage)))
            )
        )


class StagedFactor(NamedTuple):
    """An operand of a `RegisterTile`. Its stream's padding period is 4."""

    tile: StagedTile
    lines_are_summed: bool = False


class RegisterTile(Addressable):
    """A cube's accumulators. `tile[k]` is one of this unit's vectors of four columns."""

    def __init__(
        self, kind: type[Value], rows: int, columns: int, rows_each: int = 4, columns_each: int = 4
    ) -> None:
        native = native_type(kind)
        self._native = _native.RegisterTile.zeros(native, rows, columns, rows_each, columns_each)

    def accumulate(self, left: StagedFactor, right: StagedFactor, first: Any) -> None:
        """Adds the outer products of four steps along K, from `first`, a multiple of 4."""
        a, b = ((each.tile.native, each.lines_are_summed) for each in (left, right))
        self._native.accumulate(a, b, index_of(first))

    def __len__(self) -> int:
        return len(self._native.places())

    def refer(self, index: Any) -> Element:
        return Element(self._native.places()[index], Origin("the tile"), False)

    def row(self, vector: Any) -> Any:
        return wrap(self._native.row(index_of(vector)))

    def column(self, vector: Any) -> Any:
        return wrap(self._native.column(index_of(vector)))
