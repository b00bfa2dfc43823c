"""Calls into the kernel library, with any library's arrays and with Python functions."""

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NoReturn

from cubist import _native
from cubist._front import callbacks, recording
from cubist._lang.operators import wrap
from cubist._lang.values import handle_of
from cubist._native import Handle, Passing, Signature
from cubist._runtime.buffer import Buffer
from cubist._runtime.device import Stream, current_place
from cubist._runtime.forms import Splitter
from cubist._runtime.kernel import GivenLeaves, Recent
from cubist.errors import kernel_error

_signatures: Recent[Hashable, Signature] = Recent()


@dataclasses.dataclass
class Borrowed:
    """An array of a call. It has its `buffer` once the call has started."""

    call: "LibraryCall"
    number: int

    @property
    def buffer(self) -> Buffer:
        return Buffer(self.call.arrays.array(self.number))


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
        self.arrays.add(array, f"{self._name}'s `{name}`")
        self._count += 1
        return Borrowed(self, self._count - 1)

    def writes(self, name: str, array: Any) -> Borrowed:
        self._written.append(self._count)
        return self.reads(name, array)

    def function(self, name: str, function: Callable[..., Any]) -> Callable[[], _native.Function]:
        """The result may be called once the call has started.

        The library's `Coordinates` arrive as a tuple. A tuple that is returned is several results.
        """
        if not callable(function):
            raise TypeError(
                f"{self._name}'s `{name}` needs a function, not {type(function).__name__}"
            )
        splitter = Splitter({"__call__"})
        form = splitter.form(None, function, name)
        signature = _signatures.get(form)
        if signature is None:
            signature = _signatures.add(form, Signature(name, list(form.leaves(name))))
        leaves = [
            value if leaf.passing == Passing.scalar else self.reads(leaf.name, value)
            for leaf, value in zip(form.leaves(name), splitter.leaves, strict=True)
        ]
        passes = recording.Recording()

        def record(
            objects: Sequence[Any], arguments: Sequence[Handle | list[Handle]]
        ) -> list[Handle]:
            values = [tuple(map(wrap, x)) if isinstance(x, list) else wrap(x) for x in arguments]

            def run() -> list[Handle]:
                built = form.build(name, GivenLeaves(objects, _refuse_write))
                result = callbacks.without_effects(built, *values)
                return [handle_of(x) for x in (result if isinstance(result, tuple) else [result])]

            return passes.run(run, tuple(map(type, values)))

        return lambda: _native.Function(
            signature, [x.buffer if isinstance(x, Borrowed) else x for x in leaves], record
        )

    def start(self) -> Stream:
        self.arrays.bring(current_place(), False)
        for number in self._written:
            self.arrays.will_write(number)
        return Stream(self.arrays.stream())

    def finish(self) -> None:
        self.arrays.finish()


def _refuse_write(number: int, name: str) -> NoReturn:
    raise kernel_error(f"a function that is given to the library cannot write to {name}")
