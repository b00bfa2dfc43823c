"""The exceptions that Cubist raises."""

import os
import types

from cubist import _native
from cubist._native import ErrorKind


class Error(Exception):
    """The base of Cubist's exceptions. For a kernel, the message starts with `file:line`."""

    kind: ErrorKind


class ArgumentError(Error, ValueError):
    """A call was given something that it cannot use."""

    kind = ErrorKind.invalid_argument


class KernelError(Error):
    """A kernel breaks a rule of the language."""

    kind = ErrorKind.invalid_kernel


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed. The device stays usable."""

    kind = ErrorKind.out_of_memory


class CheckError(Error, AssertionError):
    """On the device, an assertion or a run-time check failed."""

    kind = ErrorKind.check_failed


class Unwinding(BaseException):
    """The tuner is ending a trial. Do not catch it."""


_IN_PYTHON = {
    "start the kernel with: const TileScope scope(tiling);": "write `with TileScope(tiling):`",
    "run the function with launch": "launch one with kernel[grid](...)",
    "else if_": "elif",
    "use range or forever": "use cb.range",
}
_CLASSES = {each.kind: each for each in (ArgumentError, KernelError, OutOfMemoryError, CheckError)}


def from_native(kind: ErrorKind, message: bytes) -> Error:
    text = os.fsdecode(message)
    for advice, own in _IN_PYTHON.items():
        text = text.replace(advice, own)
    error = _CLASSES.get(kind, Error)(text)
    error.kind = kind
    return error


def located(file: str, line: int, message: str) -> str:
    return f"{os.path.basename(file)}:{line}: {message}"


def at_line(message: str) -> str:
    """Puts the user's current line first."""
    file, line = _native.here()
    return located(os.fsdecode(file), line, message)


def error_in(code: types.CodeType, message: str) -> KernelError:
    """For a function as a whole."""
    return KernelError(located(code.co_filename, code.co_firstlineno, message))


def kernel_error(message: str) -> KernelError:
    return KernelError(at_line(message))
