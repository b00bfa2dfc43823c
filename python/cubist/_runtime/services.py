"""Graphs, autotuning, the profiler and the disk cache."""

import contextlib
import enum
import functools
import inspect
import os
import re
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

from cubist import _native
from cubist._lang.values import F32, Value
from cubist._native import CacheContents, CacheInfo, TuningReport
from cubist._runtime.buffer import Buffer
from cubist._runtime.device import Place, options_of, stream_of
from cubist._runtime.exchange import is_array
from cubist._runtime.kernel import Recent
from cubist._runtime.library_call import LibraryCall


class Graph:
    """Work that is captured once, and queued again by one call. It keeps its arrays alive."""

    def __init__(self, native: _native.Graph, place: Place) -> None:
        self._native = native
        self._place = place

    @staticmethod
    def capture(place: Place, queue_work: Callable[[], object]) -> "Graph":
        """Takes the launches and the library calls of `queue_work`, without running them."""
        with stream_of(place) as stream:
            return Graph(_native.Graph.capture(stream, queue_work), place)

    def replay(self, place: Place | None = None) -> None:
        """By default where it was captured."""
        self._native.replay(stream_of(self._place if place is None else place))


def bucket(size: int) -> int:
    """Rounds up to a power of two, so that sizes which are alike share one tuning."""
    return size and 1 << (size - 1).bit_length()


def _default_key(value: Any) -> Any:
    if isinstance(value, Buffer):
        order = sorted(range(value.ndim), key=value.strides.__getitem__)
        return value.dtype.__name__, [bucket(extent) for extent in value.shape], order
    if value is None or isinstance(value, bool | str | enum.Enum):
        return value
    return bucket(abs(value)) if isinstance(value, int) else type(value).__name__


def _exact_key(value: Any) -> Any:
    if isinstance(value, Buffer):
        return value.dtype, value.shape, value.strides
    is_plain = value is None or isinstance(value, int | str | enum.Enum)
    return type(value), value if is_plain else None


def _named(candidates: Iterable[Any]) -> dict[str, Any]:
    """An address differs in the next process, which would take another's result for its own."""
    named: dict[str, Any] = {}
    for number, each in enumerate(candidates):
        name = re.sub(r" at 0x[0-9a-f]+", "", repr(each))
        named[f"{name} #{number}" if name in named else name] = each
    return named


Contest = tuple[str, dict[str, Any]]
"""The tuner's key, and the candidates by name."""


class Tuned:
    """What `autotune` gives. `report` is that of its latest call."""

    def __init__(
        self,
        function: Callable[..., None],
        candidates: Iterable[Any] | Callable[..., Iterable[Any]],
        outputs: Sequence[str],
        key: Callable[..., object] | None,
        tolerance: float | None,
        budget_seconds: float,
    ) -> None:
        functools.update_wrapper(self, function)
        *given, choice = inspect.signature(function).parameters.values()
        self._function = function
        self._choice = choice.name
        self._parameters = inspect.Signature(given)
        self._candidates = candidates if callable(candidates) else list(candidates)
        self._outputs = [outputs] if isinstance(outputs, str) else list(outputs)
        if unknown := set(self._outputs) - set(self._parameters.parameters):
            raise TypeError(f"{function.__name__} has no parameter {unknown.pop()!r}")
        self._key = key
        self._limits = tolerance, budget_seconds
        self._tuner = _native.Tuner(f"{function.__module__}.{function.__qualname__}")
        self._contests: Recent[Hashable, Contest] = Recent()
        self.report: TuningReport | None = None

    def __call__(self, *arguments: Any, **keywords: Any) -> None:
        bound = self._parameters.bind(*arguments, **keywords)
        bound.apply_defaults()
        values, call = bound.arguments, LibraryCall(self._function.__name__)
        arrays = {name: call.reads(name, x) for name, x in values.items() if is_array(x)}
        with call.start() as stream:
            for name, array in arrays.items():
                values[name] = array.buffer
                if name in self._outputs:
                    call.arrays.will_write(array.number)
                else:  # it may serve as scratch memory
                    call.arrays.may_write(array.number)
            key, choices = self._contest(stream.device(), values)
            self.report = self._tuner.run(
                stream,
                key,
                list(choices),
                [values[name] for name in self._outputs],
                *self._limits,
                lambda name: self._function(
                    *bound.args, **bound.kwargs, **{self._choice: choices[name]}
                ),
            )
        call.finish()

    def _contest(self, device: _native.Device, values: dict[str, Any]) -> Contest:
        """Calls that share a key must also share their candidates, which may need exact shapes."""
        own_key = self._key and repr(self._key(**values))
        call = device, own_key, tuple(map(_exact_key, values.values()))
        if (known := self._contests.get(call)) is not None:
            return known
        key = own_key or repr([_default_key(each) for each in values.values()])
        listed = self._candidates(**values) if callable(self._candidates) else self._candidates
        named = listed if isinstance(listed, dict) else _named(listed)
        if callable(self._candidates):
            key += f" of {zlib.crc32(repr(list(named)).encode()):08x}"
        return self._contests.add(call, (key, named))


def autotune(
    candidates: Iterable[Any] | Callable[..., Iterable[Any]],
    *,
    outputs: Sequence[str],
    key: Callable[..., object] | None = None,
    tolerance: float | None = None,
    budget_seconds: float = 6,
) -> Callable[[Callable[..., None]], Tuned]:
    """Gives a host function the fastest correct candidate as its last parameter.

    The first candidate is the reference, and the arrays named in `outputs` must agree with its.
    `candidates` and `key` may be functions of the other parameters. By default the key is the
    arrays' types, orders and rounded shapes.
    """
    return lambda function: Tuned(function, candidates, outputs, key, tolerance, budget_seconds)


@contextlib.contextmanager
def profile_scope(
    place: Place, name: str, *, bytes: float = 0, operations: float = 0, element: type[Value] = F32
) -> Iterator[None]:
    """Puts the work inside into the profile under one name."""
    scope = _native.ProfileScope()
    scope.open(stream_of(place), name, bytes, operations, element.native.element)
    try:
        yield
    finally:
        scope.close()


def cache_info(**options: Any) -> CacheInfo:
    return _native.cache_info(options_of(options))


def clear_cache(**options: Any) -> None:
    _native.clear_cache(options_of(options))


def export_cache(file: str | os.PathLike[str], **options: Any) -> CacheContents:
    return _native.export_cache(os.fspath(file), options_of(options))


def import_cache(file: str | os.PathLike[str], **options: Any) -> CacheContents:
    return _native.import_cache(os.fspath(file), options_of(options))
