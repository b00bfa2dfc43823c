"""Kernels, and their launches."""

import functools
import inspect
import itertools
import sys
import types
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, get_origin, overload

from cubist import _native
from cubist._front import calls, recording, source
from cubist._front.dependencies import Dependencies, Watched
from cubist._lang.memory import Origin
from cubist._lang.structs import Array
from cubist._native import CompiledKernel, Signature, Target
from cubist._runtime.device import Device, Place, current_place, entered_places
from cubist._runtime.forms import Form, Splitter, fixed_form, is_comptime, is_plain_constant
from cubist._runtime.grid import Extent, three
from cubist.errors import error_in, kernel_error

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

AnyGrid = _native.Grid | _native.IndirectGrid
_MOST_RECENT = 2048


class Recent(dict[K, V], Generic[K, V]):
    """Forgets its oldest entries, as the runtime does its kernels."""

    def add(self, key: K, value: V) -> V:
        if len(self) >= _MOST_RECENT:
            self.pop(next(iter(self)), None)
        return self.setdefault(key, value)


class WritesMore(Exception):
    """The recording has stored to an array that was bound as read-only."""


class GivenLeaves:
    def __init__(self, objects: Sequence[Any], on_write: Callable[[int, str], None]) -> None:
        self._objects = enumerate(objects)
        self._on_write = on_write
        self.from_outside: list[Any] = []

    def take(self, name: str) -> tuple[Any, Origin]:
        number, leaf = next(self._objects)
        return leaf, Origin(name, lambda: self._on_write(number, name))


class _Recorder:
    """Records one launch that has no code yet."""

    __slots__ = ("_forms", "_kernel", "_recording", "_signature")

    def __init__(self, kernel: "Kernel", signature: Signature, forms: Sequence[Form]) -> None:
        self._kernel = kernel
        self._signature = signature
        self._forms = forms
        self._recording = recording.Recording()

    def __call__(self, objects: Sequence[Any], bound_as_written: Sequence[bool]) -> None:
        written: set[int] = set()
        given = GivenLeaves(objects, lambda number, name: written.add(number))
        self._recording.run(lambda: self._kernel._record(self._forms, given))
        if not all(bound_as_written[number] for number in written):
            for number in written:
                self._signature.mark_written(number)
            raise WritesMore


class Variant(NamedTuple):
    """A kernel for one set of forms and compile-time values. `native/launch.cpp` reads it."""

    signature: Signature
    make_recorder: Callable[[], _Recorder]
    is_checked: bool


class Shortcut(NamedTuple):
    """Lets `native/launcher.cpp` repeat a launch with no Python frame.

    It serves calls by position whose arguments are single leaves or plain compile-time values.
    """

    is_comptime: tuple[bool, ...]
    variants: dict[Any, Any]
    """A tree, by the type and the value of each compile-time argument, and last by None."""
    watched: tuple[Watched, ...]
    compared: Dependencies | None
    recordings: list[object] = recording.in_any_thread
    places: Callable[[], tuple[Any, ...]] = entered_places


class _Surroundings:
    """The variants for one state of all that the kernel can see."""

    def __init__(self) -> None:
        self.variants: Recent[Hashable, Variant] = Recent()
        self.tree: dict[Any, Any] = {}
        self._in_tree = 0

    def add_to_tree(self, constants: Sequence[Any], variant: Variant) -> None:
        node = self.tree
        for value in constants:
            node = node.setdefault(type(value), {}).setdefault(value, {})
        self._in_tree += None not in node
        node[None] = variant
        if self._in_tree > _MOST_RECENT:
            self.tree.clear()
            self._in_tree = 0


class Kernel(_native.Launcher):
    """`kernel[grid](arguments)` launches it, and `kernel[grid, device]` also says where."""

    __slots__ = ("__dict__", "__weakref__", "_shortcut")  # each launch reads it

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
        self._is_comptime = tuple(map(is_comptime, self._annotations))
        kinds = {each.kind for each in self._parameters.parameters.values()}
        is_positional = kinds <= {
            inspect.Parameter.POSITIONAL_ONLY,
            inspect.Parameter.POSITIONAL_OR_KEYWORD,
        }
        self._positional_count = len(self._names) if is_positional else -1
        self._is_fixed = None not in self._fixed and is_positional
        self._has_shortcuts = is_positional and all(
            form is not None or is_constant
            for form, is_constant in zip(self._fixed, self._is_comptime, strict=True)
        )
        self._shortcut: Shortcut | None = None
        self._current: tuple[Dependencies, _Surroundings] | None = None
        self._versions: Recent[Hashable, _Surroundings] = Recent()

    if TYPE_CHECKING:

        def __getitem__(
            self, launch: AnyGrid | tuple[AnyGrid, Place | str], /
        ) -> Callable[..., None]: ...

    @staticmethod
    def _grid_and_place(launch: Any) -> tuple[AnyGrid, Place | None]:
        grid, place = launch if isinstance(launch, tuple) and len(launch) == 2 else (launch, None)
        if not isinstance(grid, AnyGrid):
            raise TypeError(
                "a launch needs a grid: kernel[cb.cover(n)] or kernel[cb.Grid(cubes, units)]"
            )
        if not isinstance(place, Place | str | None):
            raise TypeError(f"a kernel runs on a device or a stream, not {type(place).__name__}")
        return grid, Device(place) if isinstance(place, str) else place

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
        return _native.compile(*self._prepare(arguments, keywords), chosen, three(units))

    def _launch(
        self, grid: AnyGrid, place: Place | None, arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> None:
        if recording.is_recording():
            raise kernel_error("a kernel cannot launch another: call it as a plain function")
        variant, leaves = self._prepare(arguments, keywords)
        _native.launch(variant, leaves, current_place() if place is None else place, grid)

    def _prepare(
        self, arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> tuple[Variant, list[Any]]:
        if keywords or len(arguments) != self._positional_count:
            try:
                bound = self._parameters.bind(*arguments, **keywords)
            except TypeError as error:
                raise TypeError(f"{self._function.__name__}: {error}") from None
            bound.apply_defaults()
            arguments = list(bound.arguments.values())
        dependencies, surroundings = self._look_around()
        forms: Sequence[Any] = self._fixed
        leaves, key = list(arguments), ()
        if not self._is_fixed:
            forms, leaves, key = self._split(arguments, dependencies.names)
        variant = surroundings.variants.get(key) or surroundings.variants.add(
            key, self._variant(forms)
        )
        if self._has_shortcuts:
            constants = list(itertools.compress(arguments, self._is_comptime))
            if all(map(is_plain_constant, constants)):
                surroundings.add_to_tree(constants, variant)
        return variant, leaves

    def _look_around(self) -> tuple[Dependencies, _Surroundings]:
        current = self._current
        if current is None or not current[0].hold():
            found = Dependencies(self._function, is_kernel=True)
            known = self._versions.get(found.key) or self._versions.add(found.key, _Surroundings())
            self._current = current = found, known
            if self._has_shortcuts:
                compared = found if found.compares_values() else None
                self._shortcut = Shortcut(self._is_comptime, known.tree, found.watched, compared)
        return current

    def _variant(self, forms: Sequence[Form]) -> Variant:
        pairs = zip(forms, self._labels, strict=True)
        described = [leaf for form, label in pairs for leaf in form.leaves(label)]
        signature = Signature(self._function.__name__, described)
        make_recorder = functools.partial(_Recorder, self, signature, forms)
        return Variant(signature, make_recorder, bool(self._is_checked))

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
