"""Devices and streams, and which of them a call uses."""

import contextvars
import enum
import os
from collections.abc import Callable
from types import TracebackType
from typing import Any, TypeVar

from cubist import _native
from cubist._native import Checks, DeviceOptions, InstructionSet, LogLevel

Self = TypeVar("Self")
Place = _native.Device | _native.Stream

_ENUMS: dict[str, type[enum.Enum]] = {
    "checks": Checks,
    "log": LogLevel,
    "instruction_set": InstructionSet,
}
_places: contextvars.ContextVar[tuple[Any, ...]] = contextvars.ContextVar("places", default=(None,))
entered_places = _places.get


def current_place() -> Place | None:
    """The device or the stream of the innermost `with`."""
    return _places.get()[-1]  # type: ignore[no-any-return]


def options_of(given: dict[str, Any]) -> DeviceOptions:
    options = DeviceOptions()
    for name, value in given.items():
        if name.startswith("_") or not hasattr(options, name):
            known = ", ".join(each for each in dir(options) if not each.startswith("_"))
            raise TypeError(f"a device has no option {name!r}, but only {known}")
        if name in _ENUMS and isinstance(value, str):
            if value not in _ENUMS[name].__members__:
                raise ValueError(f"{name} is one of {', '.join(_ENUMS[name].__members__)}")
            value = _ENUMS[name][value]
        setattr(options, name, os.fspath(value) if isinstance(value, os.PathLike) else value)
    return options


def _enter(place: Self) -> Self:
    _places.set((*_places.get(), place))
    return place


def _exit(place: Place, kind: object, error: object, traceback: TracebackType | None) -> None:
    _places.set(_places.get()[:-1])


class Device(_native.Device):
    """A processor and its memory. Inside `with device:`, calls run there."""

    __enter__, __exit__ = _enter, _exit

    def __init__(self, name: str | _native.Device = "", **options: Any) -> None:
        """`cpu`, `check`, `cuda`, `hip`, `vulkan`, `webgpu` or `cuda:1`; by default the best."""
        is_open = isinstance(name, _native.Device)
        super().__init__(name if is_open else self._open(name, options_of(options)))  # type: ignore[arg-type]

    @staticmethod
    def open(name: str = "", **options: Any) -> "Device":
        return Device(name, **options)

    def time(self, queue_work: Callable[[], object]) -> float:
        return stream_of(self).time(queue_work)

    def __repr__(self) -> str:
        return f"<Device {self.properties().name}: {self.properties().description}>"


class Stream(_native.Stream):
    """A queue of work on one device. Inside `with stream:`, calls go to it."""

    __enter__, __exit__ = _enter, _exit

    @staticmethod
    def create(device: _native.Device) -> "Stream":
        return Stream(Stream._create(device))

    @staticmethod
    def adopt(device: _native.Device, handle: int) -> "Stream":
        """Over a CUDA or HIP stream, such as `torch.cuda.current_stream().cuda_stream`."""
        return Stream(Stream._adopt(device, handle))

    def device(self) -> Device:
        return Device(self._device())

    def time(self, queue_work: Callable[[], object]) -> float:
        """The seconds that the device takes for what `queue_work` gives this stream."""
        self.sync()
        start = self.record()
        with self:
            queue_work()
        end = self.record()
        self.sync()
        return end.seconds_since(start)


def stream_of(place: Place | str | None) -> Stream:
    """With no place, that of the innermost `with`, or else the best device."""
    place = current_place() if place is None else place
    if isinstance(place, _native.Stream):
        return Stream(place)
    return Stream(Stream._default(Device(place or "")))
