"""Counter-based random numbers from Philox, and sampling a language model's next token."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from cubist import _native
from cubist._front import recording
from cubist._lang.operators import wrap
from cubist._lang.values import U32, Vec, handle_of
from cubist._runtime.buffer import Buffer
from cubist._runtime.device import Place, stream_of
from cubist.kernels._call import Array, Call, Fresh
from cubist.kernels._shapes import index_type


@dataclasses.dataclass
class RandomSource:
    """A sequence of blocks of 128 random bits. Each call moves it past the blocks that it uses."""

    seed: int = 0
    sequence: int = 0
    first_block: int = 0


def _numbers_of(source: RandomSource) -> dict[str, Any]:
    if not isinstance(source, RandomSource):
        raise TypeError(f"a RandomSource is needed here, not {type(source).__name__}")
    return vars(source)


class DeviceRandomSource:
    """A `RandomSource` in a device's memory, so that each replay of a graph continues it."""

    def __init__(self, first: RandomSource, device: Place | str | None = None) -> None:
        given = _numbers_of(first)
        self._native: Any = _native.call_library("DeviceRandomSource", stream_of(device), given)

    def words(self) -> Buffer:
        """The seed, the sequence and the next block, low words first."""
        return Buffer(self._native.words())

    def read(self) -> RandomSource:
        """Waits for earlier fills, and gives the source that follows them."""
        return RandomSource(*self._native.read())

    def write(self, source: RandomSource) -> None:
        """Starts again from there, after earlier fills."""
        call = Call("DeviceRandomSource.write", **_numbers_of(source))
        self._join(call)
        call.run()

    def _join(self, call: Call) -> None:
        call.writes("source", self.words())
        call.arguments["device_source"] = self._native


AnySource = RandomSource | DeviceRandomSource


def _draw(call: Call, source: AnySource) -> Array:
    if isinstance(source, DeviceRandomSource):
        source._join(call)
        return call.run()
    call.arguments |= _numbers_of(source)
    source.seed, source.sequence, source.first_block = call.answer()
    return call.outputs()


def random_bits(source: AnySource, out: Array) -> Array:
    """Integers with every bit random, or Bools."""
    call = Call("random_bits")
    call.output("out", out)
    return _draw(call, source)


def random_uniform(source: AnySource, out: Array, *, low: float = 0, high: float = 1) -> Array:
    """Floats from `low` up to but not including `high`."""
    call = Call("random_uniform", low=low, high=high)
    call.output("out", out)
    return _draw(call, source)


def random_normal(source: AnySource, out: Array, *, mean: float = 0, deviation: float = 1) -> Array:
    """Floats from a normal distribution."""
    call = Call("random_normal", mean=mean, deviation=deviation)
    call.output("out", out)
    return _draw(call, source)


def sample(
    source: AnySource,
    logits: Array,
    out: Array = None,
    *,
    temperature: float = 1,
    top_k: int = 0,
    top_p: float = 1,
) -> Array:
    """Draws tokens `{...}` from the softmax of `logits {..., vocabulary}`."""
    call = Call("sample", temperature=temperature, top_k=top_k, top_p=top_p)
    scores = call.input("logits", logits)
    call.output("out", out, lambda: Fresh(scores.shape[:-1], index_type(sum(scores.shape[-1:]))))
    return _draw(call, source)


def philox(counter: Iterable[Any], key: Iterable[Any]) -> Any:
    """Inside a kernel: Philox4x32-10's `Vec[U32, 4]`, for a counter of 4 words and a key of 2."""
    recording.current()
    vector: Any = Vec
    words = vector[U32, 4](*counter), vector[U32, 2](*key)
    return wrap(_native.philox(*map(handle_of, words)))
