"""Calls the library of swiglu.cpp with any arrays that speak DLPack 1."""

import ctypes
import functools
from collections.abc import Callable
from typing import Protocol

python = ctypes.pythonapi
python.PyCapsule_GetPointer.restype = ctypes.c_void_p
python.PyCapsule_New.restype = ctypes.py_object
# A capsule keeps a pointer to its name. One that is renamed no longer frees its tensor.
FRESH, USED = b"dltensor_versioned", b"used_dltensor_versioned"
# Cubist works on the producer's own stream, so that need not wait.
NO_WAIT = -1


class Array(Protocol):
    def __dlpack__(self, *, stream: int | None, max_version: tuple[int, int]) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...


class Result:
    """What a consumer's from_dlpack takes, once."""

    def __init__(self, tensor: ctypes.c_void_p, device: tuple[int, int]) -> None:
        self.capsule = python.PyCapsule_New(tensor, FRESH, None)
        self.device = device

    def __dlpack__(self, **_options: object) -> object:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device


@functools.cache
def load(library: str) -> Callable[..., bytes | None]:
    function = ctypes.CDLL(library).cubist_swiglu
    function.restype = ctypes.c_char_p
    return function


def call_swiglu(library: str, device: str, stream: int, gate: Array, up: Array) -> Result:
    wait = None if device == "cpu" else NO_WAIT
    capsules = [
        ctypes.py_object(array.__dlpack__(stream=wait, max_version=(1, 1))) for array in (gate, up)
    ]
    inputs = [ctypes.c_void_p(python.PyCapsule_GetPointer(one, FRESH)) for one in capsules]
    out = ctypes.c_void_p()
    error = load(library)(
        device.encode(), ctypes.c_void_p(stream), *map(ctypes.byref, [*inputs, out])
    )
    for capsule, left in zip(capsules, inputs, strict=True):
        if not left:
            python.PyCapsule_SetName(capsule, USED)
    if error:
        raise ValueError(error.decode())
    return Result(out, gate.__dlpack_device__())
