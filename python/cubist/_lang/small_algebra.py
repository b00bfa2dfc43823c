"""Vectors of three lanes and complex numbers. Both are structs of scalars."""

import dataclasses
import operator
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from cubist import _native
from cubist._lang import promotion
from cubist._lang.operators import raw_of, wrap
from cubist._lang.values import F32, Value
from cubist._native import Element, Op
from cubist._typing import Annotation, Item, cached


def _lanewise(compute: Callable[[Any, Any], Any]) -> tuple[Callable[[Any, Any], Any], ...]:
    def forward(self: "Vec3", other: Any) -> "Vec3":
        return Vec3(*map(compute, self, other if isinstance(other, Vec3) else [other] * 3))

    return forward, lambda self, other: Vec3(*(compute(other, lane) for lane in self))


@dataclasses.dataclass(eq=False, init=False)
class Vec3:
    """What `Vec[T, 3]` gives. In memory it has no padding."""

    x: Any
    y: Any
    z: Any
    part_type: ClassVar[type[Value]]
    __array_ufunc__: ClassVar[None] = None

    def __new__(cls, *lanes: Any) -> "Vec3":
        vector = object.__new__(Vec3)
        if cls is not Vec3:
            given = tuple(lanes[0]) if len(lanes) == 1 and isinstance(lanes[0], Vec3) else lanes
            lanes = tuple(map(cls.part_type, given * 3 if len(given) == 1 else given or (0,) * 3))
        if lanes:
            vector.x, vector.y, vector.z = lanes
        return vector

    @staticmethod
    @cached
    def of(lane: type[Value]) -> type["Vec3"]:
        return type(f"Vec[{lane.__name__}, 3]", (Vec3,), {"part_type": lane})

    def __iter__(self) -> Iterator[Any]:
        return iter((self.x, self.y, self.z))

    def __len__(self) -> int:
        return 3

    def __getitem__(self, lane: int) -> Any:
        return (self.x, self.y, self.z)[lane]

    def __setitem__(self, lane: int, value: Any) -> None:
        setattr(self, "xyz"[lane], value)

    def __neg__(self) -> "Vec3":
        return Vec3(-self.x, -self.y, -self.z)

    def __abs__(self) -> "Vec3":
        return Vec3(*map(abs, self))

    def __bool__(self) -> bool:
        raise TypeError("a vector is not one condition: reduce it with any or all")

    __add__, __radd__ = _lanewise(operator.add)
    __sub__, __rsub__ = _lanewise(operator.sub)
    __mul__, __rmul__ = _lanewise(operator.mul)
    __truediv__, __rtruediv__ = _lanewise(operator.truediv)
    __floordiv__, __rfloordiv__ = _lanewise(operator.floordiv)
    __mod__, __rmod__ = _lanewise(operator.mod)
    __pow__, __rpow__ = _lanewise(operator.pow)
    __and__, __rand__ = _lanewise(operator.and_)
    __or__, __ror__ = _lanewise(operator.or_)
    __eq__ = _lanewise(operator.eq)[0]
    __ne__ = _lanewise(operator.ne)[0]
    __lt__ = _lanewise(operator.lt)[0]
    __le__ = _lanewise(operator.le)[0]
    __gt__ = _lanewise(operator.gt)[0]
    __ge__ = _lanewise(operator.ge)[0]


def _parts(value: Any) -> tuple[Any, Any]:
    return (value.real, value.imag) if isinstance(value, Complex | complex) else (value, 0)


def through_native(function: Callable[..., tuple[Any, Any]], *operands: Any) -> "Complex":
    raws = promotion.unified((raw_of(x) for each in operands for x in _parts(each)), Element.F32)
    parts = [promotion.on_device(each, promotion.element_of(raws)) for each in raws]
    return Complex(*map(wrap, function(*zip(parts[::2], parts[1::2], strict=True))))


@dataclasses.dataclass(eq=False, init=False)
class Complex(Annotation[Item]):
    """`Complex(real, imag)`. A `Slice[Complex[F32]]` takes an array of `complex64`."""

    real: Any
    imag: Any
    part_type: ClassVar[type[Value]] = F32
    __array_ufunc__: ClassVar[None] = None

    def __new__(cls, real: Any = 0.0, imag: Any = None) -> "Complex":
        number = object.__new__(Complex)
        parts = _parts(real) if imag is None else (real, imag)
        number.real, number.imag = parts if cls is Complex else map(cls.part_type, parts)
        return number

    @staticmethod
    @cached
    def __class_getitem__(part: type[Value]) -> type["Complex"]:
        return type(f"Complex[{part.__name__}]", (Complex,), {"part_type": part})

    def conjugate(self) -> "Complex":
        return Complex(self.real, -self.imag)

    def __neg__(self) -> "Complex":
        return Complex(-self.real, -self.imag)

    def __abs__(self) -> Any:
        parts = raw_of(self.real), raw_of(self.imag)
        return wrap(promotion.apply(Op.hypot, *parts, least=Element.F32))

    def __bool__(self) -> bool:
        raise TypeError("compare a complex number with != 0")

    def __add__(self, other: Any) -> "Complex":
        return Complex(*map(operator.add, _parts(self), _parts(other)))

    def __sub__(self, other: Any) -> "Complex":
        return Complex(*map(operator.sub, _parts(self), _parts(other)))

    def __rsub__(self, other: Any) -> "Complex":
        return Complex(*map(operator.sub, _parts(other), _parts(self)))

    def __mul__(self, other: Any) -> "Complex":
        if isinstance(other, Complex | complex):
            return through_native(_native.complex_mul, self, other)
        return Complex(self.real * other, self.imag * other)

    def __truediv__(self, other: Any) -> "Complex":
        if isinstance(other, Complex | complex):
            return through_native(_native.complex_div, self, other)
        return Complex(self.real / other, self.imag / other)

    def __rtruediv__(self, other: Any) -> "Complex":
        return through_native(_native.complex_div, other, self)

    def __pow__(self, other: Any) -> "Complex":
        return through_native(_native.complex_pow, self, other)

    def __rpow__(self, other: Any) -> "Complex":
        return through_native(_native.complex_pow, other, self)

    def __eq__(self, other: object) -> Any:
        real, imag = _parts(other)
        return (self.real == real) & (self.imag == imag)

    def __ne__(self, other: object) -> Any:
        real, imag = _parts(other)
        return (self.real != real) | (self.imag != imag)

    __radd__ = __add__
    __rmul__ = __mul__
