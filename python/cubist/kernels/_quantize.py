"""Quantised tensors. An element's value is `(decode(code) - zero point) * scale`."""

import copy
from collections.abc import Sequence
from typing import Any, NoReturn

from cubist import _native
from cubist._front import recording
from cubist._lang.operators import wrap
from cubist._lang.prepared import Part, Prepared
from cubist._lang.values import F32, U32, Value, Vec, handle_of
from cubist._lang.views import Shape, coordinates
from cubist._native import Handle, Passing, Storage
from cubist._runtime.buffer import Buffer, element_type
from cubist._runtime.device import Place, stream_of
from cubist._runtime.library_call import LibraryCall
from cubist.errors import ArgumentError, kernel_error
from cubist.kernels._call import Array, Call, Fresh
from cubist.kernels._shapes import Extents

_ARRAYS = ("codes", "scales", "zero_points")


class QuantizedView(Prepared):
    """A parameter that reads a `QuantizedTensor`: `view[i, j]` is an `F32`, or 0 out of range."""

    native: _native.QuantizedView

    @staticmethod
    def parts_of(argument: Any, name: str) -> list[Part]:
        _require_quantized(argument, name)
        arrays = {f".{part}": getattr(argument, part) for part in _ARRAYS}
        block = [argument.block] if isinstance(argument.block, int) else argument.block
        form = _storage(argument.storage), argument.stored_shape, block, argument.is_transposed
        return [
            *(
                Part(x, Passing.quantized_part, array)
                for x, array in arrays.items()
                if array is not None
            ),
            Part("", Passing.quantized, form),
        ]

    @property
    def shape(self) -> Shape:
        return Shape(map(wrap, self.native.shape()))

    def __getitem__(self, position: Any) -> Any:
        return wrap(self.native.value(coordinates(position)))

    def __setitem__(self, position: Any, value: Any) -> NoReturn:
        raise kernel_error("a QuantizedView is read-only: write with kernels.quantize")

    def __iter__(self) -> NoReturn:
        raise kernel_error("a QuantizedView is read by position: loop over a range of its shape")

    def run(self, position: Any, count: int) -> Any:
        """Up to 8 neighbours in one block along the packed axis, from a multiple of `count`."""
        if not 1 <= count <= 8:
            raise kernel_error(f"a run has 1 to 8 values, not {count}")
        return wrap(self.native.run(coordinates(position), count))

    def scale(self, *position: Any) -> Any:
        return wrap(self.native.scale(coordinates(position)))

    def zero_point(self, *position: Any) -> Any:
        return wrap(self.native.zero_point(coordinates(position)))


class QuantizedTensor:
    """Packed codes of 2 to 8 bits, with a scale and perhaps a zero point for each block.

    It holds any library's arrays, and each call that uses it checks them.
    """

    parameter_type = QuantizedView

    def __init__(
        self,
        storage: Storage | str,
        shape: Sequence[int],
        codes: Array,
        scales: Array,
        block: Extents = (),
        zero_points: Array = None,
    ) -> None:
        self.storage = storage
        self.stored_shape = tuple(shape)
        self.codes = codes
        self.scales = scales
        self.block = block
        self.zero_points = zero_points
        self.is_transposed = False

    @staticmethod
    def empty(
        shape: Sequence[int],
        storage: Storage | str = "i8",
        *,
        block: Extents = (),
        scale_type: Any = F32,
        device: Place | str | None = None,
    ) -> "QuantizedTensor":
        """New buffers, for `quantize` to fill. Unsigned integers get zero points, of `U8`."""
        native = element_type(scale_type).native
        given = {"shape": shape, "storage": storage, "block": block, "scale_type": native}
        parts = _native.call_library("QuantizedTensor.empty", stream_of(device), given)
        codes, scales, *zero_points = map(Buffer, parts)
        return QuantizedTensor(storage, shape, codes, scales, block, *zero_points)

    @staticmethod
    def of(
        values: Array, storage: Storage | str = "i8", *, block: Extents = (), scale_type: Any = F32
    ) -> "QuantizedTensor":
        """Quantises an array, into new buffers on the call's device."""
        call = LibraryCall("QuantizedTensor.of")
        source = call.reads("values", values)
        with call.start():
            result = QuantizedTensor.empty(
                source.shape, storage, block=block, scale_type=scale_type
            )
            quantize(source.buffer, result)
        call.finish()
        return result

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the values."""
        stored = self.stored_shape
        return stored[:-2] + stored[-2:][::-1] if self.is_transposed else stored

    def transposed(self) -> "QuantizedTensor":
        """A view with the last two axes exchanged."""
        view = copy.copy(self)
        view.is_transposed = not self.is_transposed
        return view

    def __repr__(self) -> str:
        return f"<QuantizedTensor of {getattr(self.storage, 'name', self.storage)} {self.shape}>"


def _storage(given: Storage | str) -> Storage:
    if isinstance(given, str) and given not in Storage.__members__:
        raise ArgumentError(f"a storage is one of {', '.join(Storage.__members__)}, not {given!r}")
    return Storage[given] if isinstance(given, str) else given


def _require_quantized(tensor: Any, name: str) -> None:
    if not isinstance(tensor, QuantizedTensor):
        raise TypeError(f"{name} needs a QuantizedTensor, but was given {type(tensor).__name__}")


def add_quantized(call: Call, name: str, tensor: Any, written: Sequence[str] = ()) -> None:
    _require_quantized(tensor, f"`{name}`")
    call.arguments |= {f"{name}.{part}": value for part, value in vars(tensor).items()}
    for part in _ARRAYS:
        add = call.optional_outputs if part in written else call.optional_inputs
        add(**{f"{name}.{part}": getattr(tensor, part)})


def quantize(input: Array, out: QuantizedTensor, *, keeps_scales: bool = False) -> QuantizedTensor:
    """Rounds floats to the nearest codes. It finds the scales and zero points, unless kept."""
    call = Call("quantize", keeps_scales=keeps_scales)
    call.input("input", input)
    add_quantized(call, "out", out, ["codes", *([] if keeps_scales else ["scales", "zero_points"])])
    call.run()
    return out


def dequantize(input: QuantizedTensor, out: Array = None) -> Array:
    """The values, as any float type; by default `F32`."""
    call = Call("dequantize")
    add_quantized(call, "input", input)
    call.output("out", out, lambda: Fresh(input.shape, F32))
    return call.run()


def bits_of(storage: Storage | str) -> int:
    """The bits of one code."""
    return int(_native.call_library("bits_of", None, {"storage": storage}))


def _scalar(kind: type[Value], value: Any) -> Handle:
    if isinstance(value, Vec):
        raise kernel_error("this takes a scalar: apply it to each lane of a vector")
    return handle_of(kind(value))


def _in_kernel(name: str, **arguments: Any) -> Any:
    recording.current()
    return wrap(_native.call_library(name, None, arguments))


def decode(storage: Storage | str, code: Any) -> Any:
    """Inside a kernel: the `F32` value of the code in the low bits."""
    return _in_kernel("decode", storage=storage, code=_scalar(U32, code))


def encode(storage: Storage | str, value: Any) -> Any:
    """Inside a kernel: the nearest code as a `U32`, with ties to even. It saturates."""
    return _in_kernel("encode", storage=storage, value=_scalar(F32, value))
