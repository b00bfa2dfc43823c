"""One call of the native library: its arguments by name, and the outputs that it allocates."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cubist import _native
from cubist._lang.values import Value
from cubist._runtime.buffer import element_type, empty, zeros
from cubist._runtime.library_call import Adapter, Borrowed, LibraryCall

Array = Any
"""A `Buffer`, or any library's array that DLPack can share."""


class Fresh(NamedTuple):
    """An output that the caller has left out."""

    shape: Sequence[int]
    dtype: type[Value]
    is_zeroed: bool = False


def like(array: Borrowed) -> Callable[[], Fresh]:
    return lambda: Fresh(array.shape, array.dtype)


def typed(default: Callable[[], Fresh], out: Array, dtype: Any) -> Callable[[], Fresh]:
    """For a call whose new output may have a `dtype` of the caller's."""
    if dtype is None:
        return default
    if out is not None:
        raise TypeError("give `out` or `dtype`, but not both")
    return lambda: default()._replace(dtype=element_type(dtype))


def _as_given(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


class Call(LibraryCall):
    """Shapes and types are known once it has started, so what depends on them is a function."""

    def __init__(self, name: str, /, **arguments: Any) -> None:
        super().__init__(name)
        self.arguments = arguments
        self._deferred: dict[str, Callable[[], Any]] = {}
        self._outputs: dict[str, Array] = {}
        self._defaults: dict[str, Callable[[], Fresh]] = {}

    def options(self, given: Mapping[str, Any], known: Any) -> dict[str, Any]:
        """`known` is a `TypedDict`. One that is None counts as left out."""
        for name in given.keys() - known.__optional_keys__:
            raise TypeError(f"{self._name}() got an unexpected keyword argument {name!r}")
        present = {name: value for name, value in given.items() if value is not None}
        self.arguments |= present
        return present

    def defer(self, name: str, compute: Callable[[], Any]) -> None:
        """`compute` must not hold the call: that cycle would keep its arrays alive."""
        self._deferred[name] = compute

    def input(self, name: str, array: Array) -> Borrowed:
        return self._pass(name, self.reads(name, array))

    def optional_inputs(self, **arrays: Array | None) -> None:
        for name, array in arrays.items():
            if array is not None:
                self.input(name, array)

    def optional_outputs(self, **arrays: Array | None) -> None:
        """They are written, but not returned."""
        for name, array in arrays.items():
            if array is not None:
                self._pass(name, self.writes(name, array))

    def output(
        self, name: str, array: Array, default: Callable[[], Fresh] | None = None
    ) -> Callable[[], Fresh]:
        """The result gives its shape and type."""
        self._outputs[name] = array
        if array is None and default is not None:
            self._defaults[name] = default
            return default
        return like(self._pass(name, self.writes(name, array)))

    def function(
        self, name: str, function: Callable[..., Any], adapter: Adapter = _as_given
    ) -> None:
        bind = self.captures(name, function)
        self.defer(name, lambda: bind(adapter))

    def answer(self) -> Any:
        """Runs it, and gives the native result."""
        stream = self.start()
        for name, default in self._defaults.items():
            shape, dtype, is_zeroed = default()
            allocate = zeros if is_zeroed else empty
            self.arguments[name] = self._outputs[name] = allocate(shape, dtype, stream)
        for name, compute in self._deferred.items():
            self.arguments[name] = compute()
        result = _native.call_library(self._name, stream, self.arguments)
        self.finish()
        return result

    def run(self) -> Any:
        """Runs it, and gives the output, or a tuple of several."""
        self.answer()
        return self.outputs()

    def outputs(self) -> Any:
        outputs = tuple(self._outputs.values())
        return outputs[0] if len(outputs) == 1 else outputs

    def _pass(self, name: str, array: Borrowed) -> Borrowed:
        self.defer(name, lambda: array.buffer)
        return array
