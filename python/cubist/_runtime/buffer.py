"""Arrays in a device's memory."""

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any, NoReturn

from cubist import _native
from cubist._front import recording
from cubist._lang import tiles
from cubist._lang.values import Value, native_type, type_of
from cubist._native import Element, ErrorKind, Type
from cubist._runtime.device import Device, Place, Stream, current_place, stream_of
from cubist._runtime.exchange import is_array
from cubist.errors import ArgumentError, Error

Shape = int | Sequence[int]

_DTYPES = {
    Element.Bool: "bool",
    **{Element[f"I{bits}"]: f"int{bits}" for bits in (8, 16, 32, 64)},
    **{Element[f"U{bits}"]: f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{Element[f"F{bits}"]: f"float{bits}" for bits in (16, 32, 64)},
    Element.BF16: "bfloat16",
    Element.E4M3: "float8_e4m3fn",
    Element.E5M2: "float8_e5m2",
}
_NOT_IN_NUMPY = (Element.BF16, Element.E4M3, Element.E5M2)
_ELEMENTS = {name: element for element, name in _DTYPES.items()}


def element_type(dtype: Any) -> type[Value]:
    """Of Cubist's type, or of NumPy's or PyTorch's."""
    name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
    if hasattr(dtype, "lanes") or hasattr(dtype, "part_type"):
        raise TypeError(f"a buffer holds scalars, and not {name}: give their number as an axis")
    return type_of(Type(_ELEMENTS[name], 1) if name in _ELEMENTS else native_type(dtype))


def _extents(shape: Shape) -> list[int]:
    extents = [operator.index(x) for x in (shape if isinstance(shape, Sequence) else [shape])]
    if min(extents, default=0) < 0:
        raise ArgumentError(f"a shape cannot be {shape}")
    return extents


def _position(index: Any, extent: int) -> int:
    axes = getattr(index, "ndim", 0)
    if isinstance(index, bool) or not hasattr(index, "__index__") or axes != 0:
        raise TypeError(
            f"a buffer takes integers and slices, and not {type(index).__name__}: "
            "pick elements with kernels.gather or kernels.compact"
        )
    if not -extent <= operator.index(index) < extent:
        raise IndexError(f"the index {index} is outside an axis of {extent}")
    return operator.index(index) % extent


class Buffer(_native.Array):
    """An array on a device, with a shape and strides. Its views share its memory."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._shape)

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        return tuple(self._strides)

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def dtype(self) -> type[Value]:
        return type_of(self._type)

    @property
    def device(self) -> Device:
        return Device(self._device)

    @property
    def T(self) -> "Buffer":
        return self.permute(range(self.ndim)[::-1])

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __eq__(self, other: object) -> bool:
        if isinstance(other, numbers.Number | list):
            raise TypeError("a buffer has no operators: compare its numpy(), or use kernels.map")
        return NotImplemented

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<Buffer of {self.dtype.__name__} {self.shape} on {self._device.properties().name}>"

    def permute(self, order: Sequence[int]) -> "Buffer":
        return Buffer(self._permute(list(order)))

    def broadcast(self, shape: Shape) -> "Buffer":
        return Buffer(self._broadcast(_extents(shape)))

    def reshape(self, *shape: Any) -> "Buffer":
        """One extent may be -1. It never copies, and raises if it would have to."""
        given = list(shape[0] if len(shape) == 1 and isinstance(shape[0], Sequence) else shape)
        if given.count(-1) == 1 and 0 not in given:
            given[given.index(-1)] = self.size // -math.prod(given)
        return Buffer(self._reshape(_extents(given)))

    def reinterpreted(self, dtype: Any) -> "Buffer":
        """The same bytes as one axis of another type."""
        if not self.is_contiguous():
            raise ArgumentError("only a contiguous buffer can be reinterpreted")
        return Buffer(self._reinterpret(element_type(dtype).native))

    def __getitem__(self, key: Any) -> "Buffer":
        """NumPy's basic indexing, with positive steps."""
        keys = list(key) if isinstance(key, tuple) else [key]
        left_out = self.ndim - sum(each is not None and each is not ... for each in keys)
        if left_out < 0:
            raise IndexError(f"{self} has too few axes for {key}")
        if sum(each is ... for each in keys) > 1:
            raise IndexError("an index can have only one ellipsis")
        view: _native.Array = self
        axis = 0
        for each in keys:
            if each is ...:
                axis += left_out
                continue
            if each is None:
                view = view._reshape([*view._shape[:axis], 1, *view._shape[axis:]])
            elif isinstance(each, slice):
                taken = range(view._shape[axis])[each]
                if taken.step < 0:
                    raise ArgumentError("a buffer has no negative strides")
                view = view._slice(axis, taken.start if taken else 0, len(taken), taken.step)
            else:
                view = view._fix(axis, _position(each, view._shape[axis]))
                continue
            axis += 1
        return Buffer(view)

    def __setitem__(self, key: Any, values: Any) -> NoReturn:
        raise TypeError("write buffer[key].write(array), or kernels.fill(buffer[key], number)")

    def write(self, array: Any) -> None:
        """Copies from a list, or from an array of its shape and type on any device."""
        if self.is_read_only:
            raise ArgumentError(f"{self} is read-only")
        _native.transfer(self._stream(), _source(array, self.dtype), self)

    def item(self) -> Any:
        """Waits, and gives its only element as Python's number."""
        return self.numpy().item()

    def numpy(self) -> Any:
        """Waits, and gives a copy."""
        import numpy

        if self._type.element in _NOT_IN_NUMPY:
            raise TypeError(f"NumPy has no {self.dtype.__name__}: convert with kernels.copy first")
        result = numpy.empty(self.shape, _DTYPES[self._type.element])
        stream = self._stream()
        stream.sync()
        _native.transfer(stream, self, from_dlpack(result))
        return result

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("to share a buffer on the host, use numpy.from_dlpack")
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    def __dlpack_device__(self) -> tuple[int, int]:
        backend, _, number = self._device.properties().name.partition(":")
        kinds = {"cpu": 1, "check": 1, "cuda": 2, "vulkan": 7, "hip": 10, "webgpu": 15}
        return kinds[backend], int(number or 0)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a buffer is shared where it is: numpy() gives a copy")
        try:
            consumer = self._stream()
            if self.__dlpack_device__()[0] in (2, 10) and stream != -1:
                consumer = Stream.adopt(self._device, 0 if stream in (None, 1) else stream or 0)
            elif not self._device.properties().is_gpu:
                self._device.sync()
            return self._capsule(consumer, max_version is not None and max_version[0] >= 1)
        except Error as error:
            if error.kind == ErrorKind.check_failed:
                raise
            raise BufferError(str(error)) from None

    def _stream(self) -> Stream:
        place = current_place()
        is_here = isinstance(place, _native.Stream) and place._device() == self._device
        return stream_of(place if is_here else self._device)


def empty(shape: Shape, dtype: Any, device: Place | str | None = None) -> Buffer:
    """Uninitialised memory on a device or a stream; by default the current one, or the best."""
    kind = element_type(dtype).native
    return Buffer(Buffer.allocate(stream_of(device), kind, _extents(shape), False))


def zeros(shape: Any, dtype: Any, device: Place | str | None = None) -> Any:
    """A buffer of zeros; in a kernel, a tile."""
    if recording.is_recording():
        return tiles.full(shape, 0, dtype)
    kind = element_type(dtype).native
    return Buffer(Buffer.allocate(stream_of(device), kind, _extents(shape), True))


def from_dlpack(array: Any) -> Buffer:
    """Another library's array as a buffer, with no copy. One on the host is on `cpu`."""
    return Buffer(array if isinstance(array, _native.Array) else _native.adopt(array))


def _source(values: Any, dtype: Any) -> Buffer:
    """Python's numbers become `dtype`, and an array keeps its own type."""
    if is_array(values) and min(getattr(values, "strides", None) or [0]) >= 0:
        return from_dlpack(values)
    import numpy

    array = numpy.array(values)
    if dtype is None or is_array(values):
        return from_dlpack(array)
    kind = element_type(dtype)
    if kind.native.element in _NOT_IN_NUMPY or kind.native.element not in _DTYPES:
        raise TypeError(f"NumPy has no {kind.__name__}: upload F32, and convert with kernels.cast")
    converted = array.astype(_DTYPES[kind.native.element])
    if not kind.native.is_float and (converted != array).any():
        raise ArgumentError(f"{kind.__name__} cannot hold {array[converted != array].flat[0]}")
    return from_dlpack(converted)


def upload(array: Any, device: Place | str | None = None, *, dtype: Any = None) -> Buffer:
    """A contiguous copy of an array or a list. `dtype` is for a list, whose default is NumPy's."""
    source, stream = _source(array, dtype), stream_of(device)
    if dtype is not None and source.dtype is not element_type(dtype):
        raise TypeError(f"the array holds {source.dtype.__name__}: convert it with kernels.cast")
    result = empty(source.shape, source.dtype, stream)
    _native.transfer(stream, source, result)
    return result
