"""Calls into the kernel library, with any library's arrays and with Python functions."""

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NoReturn

from cubist import _native
from cubist._front import callbacks, recording
from cubist._lang.operators import try_raw, wrap
from cubist._lang.values import F64, Value, Vec, handle_of
from cubist._native import Element, Handle, Signature
from cubist._runtime.buffer import Buffer
from cubist._runtime.device import Stream, current_place
from cubist._runtime.forms import Form, Splitter
from cubist._runtime.kernel import GivenLeaves, Recent
from cubist.errors import kernel_error

Adapter = Callable[..., Any]
"""Takes the user's function and the library's arguments, and gives the result. It is a part of the
compiled kernel's key, so equal adapters must do the same."""

_signatures: Recent[Hashable, Signature] = Recent()


@dataclasses.dataclass
class Borrowed:
    """An array of a call. It has its `buffer` once the call has started."""

    arrays: _native.Arrays
    number: int

    @property
    def buffer(self) -> Buffer:
        return Buffer(self.arrays.array(self.number))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.buffer.shape

    @property
    def dtype(self) -> type[Value]:
        return self.buffer.dtype


class LibraryCall:
    """Name the arrays and the functions, `start`, queue the work, and `finish`."""

    def __init__(self, name: str) -> None:
        if recording.is_recording():
            raise kernel_error(f"{name} is called on the host, and not in a kernel")
        self._name = name
        self._count = 0
        self._written: list[int] = []
        self.arrays = _native.Arrays()

    def reads(self, name: str, array: Any) -> Borrowed:
        return self._add(f"`{name}`", array)

    def _add(self, label: str, array: Any) -> Borrowed:
        self.arrays.add(array, f"{self._name}'s {label}")
        self._count += 1
        return Borrowed(self.arrays, self._count - 1)

    def writes(self, name: str, array: Any) -> Borrowed:
        self._written.append(self._count)
        return self.reads(name, array)

    def captures(
        self, name: str, function: Callable[..., Any]
    ) -> Callable[[Adapter], _native.Function]:
        """The function's arrays join the call. The result may be called once that has started.

        The library's `Coordinates` and other lists arrive as tuples.
        """
        label = f"{self._name}'s `{name}`"
        if not callable(function):
            raise TypeError(f"{label} needs a function, but was given {type(function).__name__}")
        splitter = Splitter({"__call__"})
        form = splitter.form(None, function, name)
        described = list(form.leaves(name))
        leaves = [
            self._add(leaf.name, value) if leaf.is_array else value
            for leaf, value in zip(described, splitter.leaves, strict=True)
        ]

        def bind(adapter: Adapter) -> _native.Function:
            key = name, form, adapter
            signature = _signatures.get(key) or _signatures.add(key, Signature(name, described))
            given = [x.buffer if isinstance(x, Borrowed) else x for x in leaves]
            return _native.Function(signature, given, _Recorder(name, form, adapter))

        return bind

    def start(self, outlives_call: bool = False) -> Stream:
        self.arrays.bring(current_place(), outlives_call)
        for number in self._written:
            self.arrays.will_write(number)
        return Stream(self.arrays.stream())

    def finish(self) -> None:
        self.arrays.finish()


class _Recorder:
    """Runs a Python function each time that a kernel of the library calls it."""

    def __init__(self, name: str, form: Form, adapter: Adapter) -> None:
        self._name = name
        self._form = form
        self._adapter = adapter
        self._passes = recording.Recording()

    def __call__(self, objects: Sequence[Any], arguments: Sequence[Any]) -> Handle:
        values = [tuple(map(wrap, x)) if isinstance(x, list) else wrap(x) for x in arguments]
        types: Any = tuple(tuple(map(type, x)) if isinstance(x, tuple) else type(x) for x in values)
        has_doubles = any(F64 in each if isinstance(each, tuple) else each is F64 for each in types)
        real = Element.F64 if has_doubles else Element.F32
        return self._passes.run(lambda: self._record(objects, values), types, real)

    def _record(self, objects: Sequence[Any], values: Sequence[Any]) -> Handle:
        function = callbacks.pure(self._form.build(self._name, GivenLeaves(objects, _refuse_write)))

        def giving_scalar(*arguments: Any) -> Any:
            result = function(*arguments)
            if isinstance(result, Vec) or try_raw(result) is None:
                raise TypeError(f"`{self._name}` must give one number, not {type(result).__name__}")
            return result

        return handle_of(self._adapter(giving_scalar, *values))


def _refuse_write(number: int, name: str) -> NoReturn:
    raise kernel_error(f"a function that is given to the library cannot write to {name}")
