"""Memory of scalars and vectors: slices, atomics, and references to elements."""

import dataclasses
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from cubist import _native
from cubist._front import recording
from cubist._lang import math as lang_math
from cubist._lang.loops import Counted
from cubist._lang.operators import raw_of, wrap
from cubist._lang.values import Value, Vec, load, native_type, storable, store, type_of
from cubist._native import Combine, Handle, MemoryOrder, Scope
from cubist._typing import Annotation, Count, Item
from cubist.errors import ArgumentError, at_line, kernel_error


def without_atomic(item: Any) -> tuple[Any, bool]:
    is_atomic = getattr(item, "__origin__", None) is Atomic
    return (item.__args__[0] if is_atomic else item), is_atomic


class Origin:
    """The parameter or the array that some memory is a part of."""

    def __init__(self, name: str, on_write: Callable[[], None] = lambda: None) -> None:
        self.name = name
        self.on_write = on_write


def index_of(index: object) -> Any:
    raw = raw_of(index)
    if isinstance(raw, int) and raw < 0:
        raise kernel_error(
            "a negative index does not count from the end of device memory: "
            f"write x[x.size() - {-raw}]"
        )
    if isinstance(raw, float) or (isinstance(raw, Handle) and raw.type.is_float):
        raise kernel_error("an index must be an integer: divide with //, or convert with int(x)")
    return int(raw) if isinstance(raw, bool) else raw


def _update(combine: Combine) -> Callable[..., Any]:
    def method(
        self: "Atomic",
        value: Any,
        order: MemoryOrder = MemoryOrder.relaxed,
        scope: Scope = Scope.device,
    ) -> Any:
        if (
            combine in (Combine.bit_and, Combine.bit_or, Combine.bit_xor)
            and self.place.type.is_float
        ):
            raise kernel_error("a bitwise atomic needs integers")
        self._origin.on_write()
        operand = storable(value, self.place.type.element)
        return wrap(_native.update_atomic(self.place, combine, operand, order, scope))

    return method


class Atomic(Annotation[Item]):
    """An element of a `Slice[Atomic[T]]`. Each update gives the earlier value."""

    def __init__(self, place: Handle, origin: Origin) -> None:
        self.place = place
        self._origin = origin

    def load(self, order: MemoryOrder = MemoryOrder.relaxed, scope: Scope = Scope.device) -> Any:
        return wrap(_native.update_atomic(self.place, Combine.load, 0, order, scope))

    store = _update(Combine.store)
    exchange = _update(Combine.exchange)
    fetch_add = _update(Combine.add)
    fetch_sub = _update(Combine.sub)
    fetch_min = _update(Combine.min)
    fetch_max = _update(Combine.max)
    fetch_and = _update(Combine.bit_and)
    fetch_or = _update(Combine.bit_or)
    fetch_xor = _update(Combine.bit_xor)

    def compare_exchange(
        self,
        expected: Any,
        desired: Any,
        order: MemoryOrder = MemoryOrder.relaxed,
        scope: Scope = Scope.device,
    ) -> "Exchanged":
        """Stores `desired` if the element is `expected`. Gives whether it did, and what it saw."""
        self._origin.on_write()
        kind = self.place.type
        old, new = (
            _native.make(kind, storable(each, kind.element)) for each in (expected, desired)
        )
        return Exchanged(map(wrap, _native.compare_exchange(self.place, old, new, order, scope)))

    def _refuse(self, *other: object) -> NoReturn:
        raise kernel_error("an atomic is used through its methods, such as load and fetch_add")

    __bool__ = __eq__ = __ne__ = __iadd__ = __isub__ = _refuse


class Exchanged(tuple[Any, ...]):
    __slots__ = ()

    def __bool__(self) -> NoReturn:
        raise kernel_error("compare_exchange gives two values: stored, seen = ...")


def frozen(element: Any) -> Any:
    recording.current().aliases.freeze(element)
    return element


class Reference:
    """An element, or a part of one, that is named on the way to a part of it, as in `p[i].x`."""

    __slots__ = ()

    def part(self, key: Any) -> "Reference | None":
        raise NotImplementedError

    def read(self) -> Any:
        raise NotImplementedError

    def write(self, value: Any) -> None:
        raise NotImplementedError

    def __getitem__(self, key: Any) -> Any:
        part = self.part(key)
        return self.read()[key] if part is None else part.read()

    def __getattr__(self, name: str) -> Any:
        part = self.part(name)
        return getattr(frozen(self.read()), name) if part is None else part.read()

    def __setitem__(self, key: Any, value: Any) -> None:
        part = self.part(key)
        if part is None:
            raise kernel_error(f"this element has no part {key!r} to assign")
        part.write(value)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") and name in type(self).__slots__:
            object.__setattr__(self, name, value)
        else:
            self[name] = value


class Element(Reference):
    __slots__ = ("_is_atomic", "_origin", "_place")

    def __init__(self, place: Handle, origin: Origin, is_atomic: bool) -> None:
        self._place = place
        self._origin = origin
        self._is_atomic = is_atomic

    def part(self, key: Any) -> Reference | None:
        width = self._place.type.width
        if isinstance(key, str):
            key = {"x": 0, "y": 1, "z": 2, "w": 3}.get(key)
        if key is None or width == 1 or self._is_atomic:
            return None
        lane = range(width)[key] if isinstance(key, int) else index_of(key)
        return Element(_native.lane(self._place, lane), self._origin, False)

    def read(self) -> Any:
        return Atomic(self._place, self._origin) if self._is_atomic else load(self._place)

    def write(self, value: Any) -> None:
        if self._is_atomic:
            raise kernel_error("an atomic is written by its methods, such as store and fetch_add")
        self._origin.on_write()
        store(self._place, value)


class Addressable:
    """Its elements are places on the device, which a kernel may assign under any condition."""

    def refer(self, index: Any) -> Reference:
        raise NotImplementedError

    def part(self, index: Any) -> Any:
        """What an index names, unless that is one element."""
        return None

    def __getitem__(self, index: Any) -> Any:
        part = self.part(index)
        return self.refer(index).read() if part is None else part

    def __setitem__(self, index: Any, value: Any) -> None:
        self.refer(index).write(value)


class Memory(Addressable, Annotation[Item, Count]):
    """Out of range, a read gives 0 and a write is dropped."""

    origin: Origin

    def size(self) -> Any:
        raise NotImplementedError

    def element_type(self) -> Any:
        raise NotImplementedError

    @property
    def dtype(self) -> Any:
        return self.element_type()

    def loop_item(self, index: Any) -> Any:
        return frozen(self[index])

    def elements(self) -> Counted:
        """For `for`, which is a device loop."""
        return Counted(0, self.size(), 1, self.loop_item)

    def __iter__(self) -> NoReturn:
        raise kernel_error("only a `for` statement can go through device memory")

    def __len__(self) -> int:
        raise kernel_error("the length of device memory is not known at compile time")

    def _refuse_as_value(self, *others: Any, **keywords: Any) -> NoReturn:
        raise ArgumentError(at_line(f"{self.origin.name} is used as one value: index all its axes"))

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _refuse_as_value
    __truediv__ = __rtruediv__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse_as_value
    __eq__ = __ne__ = __array__ = _refuse_as_value
    __array_ufunc__ = None

    def __bool__(self) -> NoReturn:
        raise kernel_error("device memory is no condition: test its size(), or `is None`")


def bounds_of(taken: slice, extent: Any) -> tuple[Any, Any, int]:
    """The start, the count and the step."""
    start, stop = (0 if taken.start is None else taken.start), taken.stop
    step = 1 if taken.step is None else operator.index(taken.step)
    if step < 1:
        raise kernel_error("a part of device memory has a positive step")
    for bound in (start, 0 if stop is None else stop):
        index_of(bound)
    start = lang_math.max(start, 0)
    stop = extent if stop is None else lang_math.min(stop, extent)
    return start, (lang_math.max(stop - start, 0) + (step - 1)) // step, step


class FlatMemory(Memory[Item]):
    def subslice(self, offset: Any, count: Any) -> Any:
        raise NotImplementedError

    def part(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return None
        start, count, step = bounds_of(index, self.size())
        if step != 1:
            raise kernel_error("a part of a Slice has no step: take a View, or declare a Tensor")
        return self.subslice(start, count)


class Slice(FlatMemory[Item]):
    """A range of elements in a contiguous array, or in shared or local memory."""

    def __init__(self, handle: Handle, origin: Origin, is_atomic: bool = False) -> None:
        self.handle = handle
        self.origin = origin
        self.is_atomic = is_atomic

    def element_type(self) -> type[Value]:
        return type_of(self.handle.type)

    def size(self) -> Any:
        return wrap(_native.size(self.handle))

    def place(self, index: Any) -> Handle:
        if isinstance(index, tuple | slice):
            raise kernel_error(
                f"{self.origin.name} is a Slice, which takes one index: "
                "declare a Tensor for several, and assign a part in a loop"
            )
        return _native.element(self.handle, index_of(index))

    def refer(self, index: Any) -> Reference:
        return Element(self.place(index), self.origin, self.is_atomic)

    def subslice(self, offset: Any, count: Any) -> "Slice":
        part = _native.subslice(self.handle, index_of(offset), index_of(count))
        return Slice(part, self.origin, self.is_atomic)

    def as_(self, item: Any) -> "Slice":
        """The same memory as another type, such as `Vec[F16, 8]` or `Atomic[U32]`."""
        kind, is_atomic = without_atomic(item)
        return Slice(_native.reinterpret(self.handle, native_type(kind)), self.origin, is_atomic)


def _declare(
    allocate: Callable[[_native.Type, int], Handle], item: Any, count: int | tuple[int, ...]
) -> Any:
    from cubist._lang.structs import StructSlice

    if isinstance(count, tuple):
        from cubist._lang.views import View

        return View(_declare(allocate, item, math.prod(count)), count)
    if isinstance(count, type):
        raise TypeError(at_line("an array takes its type and then its size, as in (cb.F32, 256)"))
    count = operator.index(count)
    if dataclasses.is_dataclass(item):
        return StructSlice.declare(allocate, item, count)
    kind, is_atomic = without_atomic(item)
    return Slice(allocate(native_type(kind), count), Origin("the array"), is_atomic)


def shared(item: Any, count: int | tuple[int, ...]) -> Any:
    """An array that the units of a cube share. It starts uninitialised. A shape gives a `View`."""
    return _declare(_native.shared, item, count)


def local(item: Any, count: int | tuple[int, ...]) -> Any:
    """An array of one unit's own, which starts as zeros."""
    return _declare(_native.local, item, count)


def free_shared(array: Slice) -> None:
    """Calls `sync_cube`, and lets later arrays take the space."""
    _native.free_shared(array.handle)


def constants(item: type[Value | Vec], numbers: Iterable[Any]) -> Slice:
    """A table of numbers that is compiled into the kernel."""

    def refuse() -> NoReturn:
        raise kernel_error("a table of constants cannot be written")

    table = _native.constants(native_type(item), [raw_of(each) for each in numbers])
    return Slice(table, Origin("the table", refuse))
