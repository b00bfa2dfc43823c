"""Kernels, and their launches."""

import functools
import inspect
import sys
import types
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar, get_origin, overload

from cubist import _native
from cubist._front import calls, recording, source
from cubist._front.dependencies import Dependencies
from cubist._front.dynamo import untraced
from cubist._lang.memory import Origin
from cubist._lang.structs import Array
from cubist._native import CompiledKernel, Signature, Target
from cubist._runtime.device import Device, Place, current_place
from cubist._runtime.forms import Form, Splitter, fixed_form, is_comptime
from cubist._runtime.grid import Extent, three
from cubist.errors import error_in, kernel_error

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

AnyGrid = _native.Grid | _native.IndirectGrid


class Recent(dict[K, V], Generic[K, V]):
    """Forgets its oldest entries, as the runtime does its kernels."""

    def add(self, key: K, value: V) -> V:
        if len(self) >= 2048:
            self.pop(next(iter(self)), None)
        return self.setdefault(key, value)


class _WritesMore(Exception):
    """The recording has stored to an array that was bound as read-only."""


class GivenLeaves:
    def __init__(self, objects: Sequence[Any], on_write: Callable[[int, str], None]) -> None:
        self._objects = enumerate(objects)
        self._on_write = on_write
        self.from_outside: list[Any] = []

    def take(self, name: str) -> tuple[Any, Origin]:
        number, leaf = next(self._objects)
        return leaf, Origin(name, lambda: self._on_write(number, name))


class _Call:
    """What records one launch, if it has no code yet."""

    __slots__ = ("_forms", "_kernel", "_recording", "_signature")

    def __init__(self, kernel: "Kernel", signature: Signature, forms: Sequence[Form]) -> None:
        self._kernel = kernel
        self._signature = signature
        self._forms = forms
        self._recording: recording.Recording | None = None

    def __call__(self, objects: Sequence[Any], bound_as_written: Sequence[bool]) -> None:
        written: set[int] = set()
        given = GivenLeaves(objects, lambda number, name: written.add(number))
        self._recording = self._recording or recording.Recording()
        self._recording.run(lambda: self._kernel._record(self._forms, given))
        if not all(bound_as_written[number] for number in written):
            for number in written:
                self._signature.mark_written(number)
            raise _WritesMore


class Kernel:
    """`kernel[grid](arguments)` launches it, and `kernel[grid, device]` also says where."""

    def __init__(
        self, function: Callable[..., None], is_checked: bool, scope: dict[str, Any]
    ) -> None:
        if not isinstance(function, types.FunctionType):
            raise TypeError(f"a kernel is a plain function, not {type(function).__name__}")
        functools.update_wrapper(self, function)
        source.read_source(function)  # now, while the file is as it was loaded
        self._function = function
        self._is_checked = is_checked
        self._parameters = inspect.signature(function)
        declared = inspect.get_annotations(function, locals=scope, eval_str=True)
        self._names = list(self._parameters.parameters)
        self._labels = [f"{function.__name__}'s `{name}`" for name in self._names]
        self._annotations = [declared.get(name) for name in self._names]
        self._fixed = [fixed_form(annotation) for annotation in self._annotations]
        self._is_comptime = list(map(is_comptime, self._annotations))
        kinds = {each.kind for each in self._parameters.parameters.values()}
        is_positional = kinds <= {
            inspect.Parameter.POSITIONAL_ONLY,
            inspect.Parameter.POSITIONAL_OR_KEYWORD,
        }
        self._positional_count = len(self._names) if is_positional else -1
        self._is_fixed = None not in self._fixed and is_positional
        self._surroundings: tuple[Dependencies, Recent[Hashable, Signature]] | None = None
        self._versions: Recent[Hashable, Recent[Hashable, Signature]] = Recent()

    def __getitem__(self, launch: AnyGrid | tuple[AnyGrid, Place | str]) -> Callable[..., None]:
        grid, place = launch if isinstance(launch, tuple) and len(launch) == 2 else (launch, None)
        if not isinstance(grid, AnyGrid):
            raise TypeError(
                "a launch needs a grid: kernel[cb.cover(n)] or kernel[cb.Grid(cubes, units)]"
            )
        place = Device(place) if isinstance(place, str) else place
        return functools.partial(untraced(Kernel._launch), self, grid, place)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError(f"a kernel is launched with a grid: {self._function.__name__}[grid](...)")

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def as_function(self) -> Callable[..., None]:
        """The plain function, which another kernel calls."""
        return self._function

    def compile(
        self, target: Target | str, units: Extent, /, *arguments: Any, **keywords: Any
    ) -> CompiledKernel:
        """The code for a target such as `sm_90`, `vulkan-1.2` or `browser`, with no device."""
        chosen = _native.target_named(target) if isinstance(target, str) else target
        signature, leaves, call = self._prepare(arguments, keywords)
        while True:
            try:
                return _native.compile(
                    signature, leaves, call, chosen, three(units), self._is_checked
                )
            except _WritesMore:
                pass

    def _launch(
        self, grid: AnyGrid, place: Place | None, /, *arguments: Any, **keywords: Any
    ) -> None:
        if recording.is_recording():
            raise kernel_error("a kernel cannot launch another: call it as a plain function")
        signature, leaves, call = self._prepare(arguments, keywords)
        place = current_place() if place is None else place
        while True:
            try:
                return _native.launch(signature, leaves, call, place, grid, self._is_checked)
            except _WritesMore:
                pass

    def _prepare(
        self, arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> tuple[Signature, Sequence[Any], _Call]:
        if keywords or len(arguments) != self._positional_count:
            try:
                bound = self._parameters.bind(*arguments, **keywords)
            except TypeError as error:
                raise TypeError(f"{self._function.__name__}: {error}") from None
            bound.apply_defaults()
            arguments = list(bound.arguments.values())
        if self._surroundings is None or not self._surroundings[0].hold():
            found = Dependencies(self._function, is_kernel=True)
            known = self._versions.get(found.key)
            self._surroundings = (
                found,
                self._versions.add(found.key, Recent()) if known is None else known,
            )
        dependencies, signatures = self._surroundings

        forms: Sequence[Any] = self._fixed
        leaves, key = arguments, ()
        if not self._is_fixed:
            forms, leaves, key = self._split(arguments, dependencies.names)
        signature = signatures.get(key)
        if signature is None:
            pairs = zip(forms, self._labels, strict=True)
            described = [leaf for form, label in pairs for leaf in form.leaves(label)]
            signature = signatures.add(key, Signature(self._function.__name__, described))
        return signature, leaves, _Call(self, signature, forms)

    def _split(self, arguments: Sequence[Any], names: set[str]) -> tuple[list[Any], list[Any], Any]:
        splitter, forms, key = Splitter(names, arguments), list(self._fixed), []
        for k, value in enumerate(arguments):
            if forms[k] is not None:
                splitter.leaves.append(value)
            elif self._is_comptime[k]:
                forms[k] = constant = splitter.constant(value)
                key.append(constant.key)
            else:
                forms[k] = splitter.form(self._annotations[k], value, self._labels[k])
                key.append(forms[k])
        return forms, splitter.leaves, tuple(key)

    def _record(self, forms: Sequence[Form], given: GivenLeaves) -> None:
        triples = zip(self._names, self._labels, forms, strict=True)
        values = {name: form.build(label, given) for name, label, form in triples}
        bound = inspect.BoundArguments(self._parameters, values)
        # These are copies, whose changes the caller would expect to see.
        pairs = zip(self._annotations, values.values(), strict=True)
        lists = [
            x for annotation, x in pairs if type(x) is list and get_origin(annotation) is not Array
        ]
        recording.current().aliases.outside.update(map(id, lists))
        with recording.leaving_alone([self._function, *given.from_outside]):
            result = calls.rewritten_kernel(self._function)(*bound.args, **bound.kwargs)
        if result is not None:
            raise error_in(
                self._function.__code__, "a kernel returns nothing: write its results to an array"
            )


class _Method:
    """A kernel in a class. Its object is its first argument."""

    def __init__(self, kernel: Kernel, instance: object) -> None:
        self._kernel = kernel
        self._instance = instance

    def __getitem__(self, launch: Any) -> Callable[..., None]:
        return functools.partial(self._kernel[launch], self._instance)


@overload
def kernel(function: Callable[..., None], /) -> Kernel: ...
@overload
def kernel(*, checked: bool = True) -> Callable[[Callable[..., None]], Kernel]: ...
def kernel(function: Callable[..., None] | None = None, /, *, checked: bool = True) -> Any:
    """Makes a function a kernel. With `checked=False`, an index out of range is undefined."""
    scope = dict(sys._getframe(1).f_locals)  # for annotations that are text
    if function is None:
        return lambda function: Kernel(function, checked, scope)
    return Kernel(function, checked, scope)
