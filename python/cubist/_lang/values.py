"""The device's scalars and vectors. A type is a class, and calling it converts."""

import builtins
import copy
from collections.abc import Iterator
from typing import Any, ClassVar

from cubist import _native
from cubist._lang import promotion
from cubist._lang.operators import Operand, raw_of, register_wrapper, try_raw, wrap
from cubist._native import Element, Family, Handle, MatrixUse, Op, Type
from cubist._typing import Annotation, Count, Item, cached, plain
from cubist.errors import at_line, kernel_error

_SCALARS: dict[Element, type["Value"]] = {}


class Value(Operand):
    """A scalar or a vector on the device."""

    __slots__ = ()
    native: ClassVar[Type]
    family: ClassVar[Family] = Family.any

    def __init_subclass__(cls) -> None:
        if cls.__name__ in Element.__members__:
            cls.native = Type(Element[cls.__name__], 1)
            _SCALARS[cls.native.element] = cls

    def __new__(cls, value: Any = 0) -> Any:
        return cast(cls, value)

    def type(self) -> builtins.type["Value"]:
        """Its type, which is known at compile time."""
        return type(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on the device>"

    def __copy__(self) -> Any:
        return wrap(self._raw)

    def __deepcopy__(self, memo: object) -> Any:
        return wrap(self._raw)


class Number(Value):
    """Any float or integer type. As an annotation, it takes the argument's."""

    __slots__ = ()
    family = Family.number


class Float(Number):
    """Any float type."""

    __slots__ = ()
    family = Family.floating


class Int(Number):
    """Any integer type."""

    __slots__ = ()
    family = Family.integer


# fmt: off
class Bool(Value): __slots__ = ()  # noqa: E701
class I8(Int): __slots__ = ()  # noqa: E701
class I16(Int): __slots__ = ()  # noqa: E701
class I32(Int): __slots__ = ()  # noqa: E701
class I64(Int): __slots__ = ()  # noqa: E701
class U8(Int): __slots__ = ()  # noqa: E701
class U16(Int): __slots__ = ()  # noqa: E701
class U32(Int): __slots__ = ()  # noqa: E701
class U64(Int): __slots__ = ()  # noqa: E701
class Index(Int): __slots__ = ()  # noqa: E701
class E4M3(Float): __slots__ = ()  # noqa: E701
class E5M2(Float): __slots__ = ()  # noqa: E701
class F16(Float): __slots__ = ()  # noqa: E701
class BF16(Float): __slots__ = ()  # noqa: E701
class Tf32(Float): __slots__ = ()  # noqa: E701
class Flex32(Float): __slots__ = ()  # noqa: E701
class F32(Float): __slots__ = ()  # noqa: E701
class F64(Float): __slots__ = ()  # noqa: E701
# fmt: on


def _lane_property(lane: int) -> Any:
    return property(lambda self: self[lane], lambda self, value: self.__setitem__(lane, value))


class Vec(Value, Annotation[Item, Count]):
    """Lanes of one type: `Vec[F32, 4](a, b, c, d)`, or one value for all, or `Vec(a, b)`."""

    __slots__ = ()
    is_mutable = True

    def __class_getitem__(cls, lane_and_width: tuple[type[Value], int]) -> Any:
        if not isinstance(lane_and_width, tuple):
            raise TypeError("a Vec needs its width, as in Vec[F32, 4]")
        return _vector_type(*map(plain, lane_and_width))

    def __new__(cls, *lanes: Any) -> Any:
        raws = [raw_of(each) for each in lanes or (0,)]
        if cls is Vec:
            element = promotion.element_of(promotion.unified(raws))
            return _vector_type(_SCALARS[element], len(lanes))(*lanes)
        kind = native_type(cls)
        if len(raws) not in (1, kind.width):
            raise kernel_error(f"{cls.__name__} takes 1 or {kind.width} values, not {len(raws)}")
        values: list[Any] = [promotion.convert(each, kind.element) for each in raws]
        vector = _native.make(kind, values[0])
        for lane, value in enumerate(values[1:], 1):
            _native.assign(_native.lane(vector, lane), value)
        return wrap(_native.make(kind, vector))

    def width(self) -> int:
        return self.native.width

    __len__ = width

    def _lane(self, lane: Any) -> Any:
        raw = raw_of(lane)
        return range(self.width())[raw] if isinstance(raw, int) else raw

    def __getitem__(self, lane: Any) -> Any:
        return load(_native.lane(self._raw, self._lane(lane)))

    def __setitem__(self, lane: Any, value: Any) -> None:
        # A handle never changes, so that another name may hold the earlier one.
        changed = _native.make(self.native, self._raw)
        store(_native.lane(changed, self._lane(lane)), value)
        self._raw = _native.make(self.native, changed)

    def __iter__(self) -> Iterator[Any]:
        return (self[lane] for lane in range(self.width()))

    x, y, z, w = (_lane_property(lane) for lane in range(4))


@cached
def _vector_type(lane: type[Value], width: int) -> Any:
    if width == 3:
        from cubist._lang.small_algebra import Vec3

        return Vec3.of(lane)
    if width == 1:
        return lane
    members = {"__slots__": (), "family": lane.family, "lane_type": lane, "lanes": width}
    if hasattr(lane, "native"):
        members["native"] = Type(lane.native.element, width)
    return type(f"Vec[{lane.__name__}, {width}]", (Vec,), members)


def type_of(native: Type) -> type[Value]:
    return _vector_type(_SCALARS[native.element], native.width)  # type: ignore[no-any-return]


def _wrap_handle(handle: Handle) -> Value:
    value = object.__new__(type_of(handle.type))
    value._raw = handle
    return value


register_wrapper(Handle, _wrap_handle)

_BUILTIN_TYPES: dict[object, type[Value]] = {bool: Bool, int: I32, float: F32}


def native_type(kind: object) -> Type:
    """Of a type that leaves nothing open."""
    native = getattr(_BUILTIN_TYPES.get(kind, kind), "native", None)
    if not isinstance(native, Type):
        raise TypeError(f"a device type such as cb.F32 is needed here, not {kind!r}")
    return native


def cast(kind: Any, value: Any, use: MatrixUse | None = None) -> Any:
    """Converts each lane or element. A float becomes an integer by truncating and saturating.

    A `PlaneMatrix` may get another `use`.
    """
    if hasattr(type(value), "held_rows"):
        return value.cast(kind, use)
    if use is not None:
        raise kernel_error("only a PlaneMatrix has a use")
    native, raw = native_type(kind), raw_of(value)
    if native.width > 1:
        return kind(value)
    if isinstance(raw, float) and not native.is_float:
        raw = int(raw) if native.element != Element.Bool else bool(raw)
    if isinstance(raw, int | float):
        return wrap(promotion.on_device(raw, native.element))
    converted = promotion.on_device(promotion.convert(raw, native.element))
    return copy.copy(value) if converted is raw else wrap(converted)


def bit_cast(kind: Any, value: Value) -> Any:
    """The same bits as another type of the same size."""
    return wrap(_native.bit_cast(native_type(kind), handle_of(value)))


def handle_of(value: object) -> Handle:
    """A number gets its usual type."""
    handle = promotion.on_device(raw_of(value))
    if not isinstance(handle, Handle):
        raise kernel_error("this takes a scalar or a vector: apply it to a tile with cb.map")
    return handle


def storable(value: object, element: Element) -> Any:
    """Memory converts what is stored in it, as NumPy's does, unless that would drop a fraction."""
    raw = try_raw(value)
    if raw is None or isinstance(raw, _native.Tile):
        raise TypeError(at_line(f"memory of {element.name} cannot hold {type(value).__name__}"))
    is_float = isinstance(raw, float) or (isinstance(raw, Handle) and raw.type.is_float)
    if is_float and element not in promotion.FLOATS:
        raise kernel_error(
            f"a float is stored in memory of {element.name}: "
            f"divide with //, or convert with cb.{element.name}(x)"
        )
    return promotion.convert(raw, element)


def load(place: Handle) -> Any:
    return wrap(_native.make(place.type, place))


def store(place: Handle, value: object) -> None:
    _native.assign(place, storable(value, place.type.element))


def truth(value: object) -> bool | Handle:
    """What `if` tests."""
    if not isinstance(value, Operand):
        return bool(value)
    raw = value._raw
    if not isinstance(raw, Handle) or raw.type.width != 1:
        raise kernel_error(
            "a vector or a tile is not one condition: choose for each element with cb.select, "
            "combine with & and |, or reduce a vector with any or all"
        )
    return raw if raw.type.element == Element.Bool else _native.apply(Op.ne, (raw, 0))


def condition(value: object) -> Handle:
    tested = truth(value)
    return tested if isinstance(tested, Handle) else handle_of(tested)
