"""Division that rounds up or is prepared on the host, and flat indices as coordinates."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NoReturn

from cubist import _native
from cubist._lang import math, promotion
from cubist._lang.memory import index_of
from cubist._lang.operators import wrap
from cubist._lang.prepared import Part, Prepared
from cubist._lang.values import Index, Int, handle_of
from cubist._lang.views import coordinates
from cubist._native import Element, Handle, Passing
from cubist.errors import ArgumentError


def cdiv(a: Any, b: Any) -> Any:
    """`a / b` rounded up: how many tiles of `b` cover `a`. Also on the host."""
    return a // b + (a % b != 0)  # `a + b - 1` may overflow


def _is_as_narrow_as_index(value: Any) -> bool:
    return isinstance(value, Int) and value.native.bytes <= promotion.size_of(Element.Index)


def _on_index(function: Callable[[Handle], Handle], dividend: Any) -> Any:
    return wrap(function(handle_of(Index(dividend))))


class Divisor(Prepared):
    """A parameter for which `i // d` and `i % d` take a multiplication and shifts.

    It takes an integer that is not negative. A new one compiles no new kernel.
    """

    parameter_type: ClassVar[type[Prepared]]
    native: _native.Divisor | None = None

    def __init__(self, value: int) -> None:
        self._number = operator.index(value)
        if self._number < 0:
            raise ArgumentError(f"a Divisor cannot be negative, as {value} is")

    @staticmethod
    def parts_of(argument: Any, name: str) -> list[Part]:
        number = argument.value() if isinstance(argument, Divisor) else argument
        return [Part("", Passing.divisor, number)]

    def value(self) -> Any:
        return self._number if self.native is None else wrap(self.native.value())

    def __rfloordiv__(self, dividend: Any) -> Any:
        if self.native is None or not _is_as_narrow_as_index(dividend):
            return dividend // self.value()
        if not dividend.native.is_signed_integer:
            return _on_index(self.native.quotient, dividend)
        # Rounding down, a negative number's quotient is `~(~a // d)`.
        sign = math.select(dividend < 0, type(dividend)(-1), 0)
        return type(dividend)(_on_index(self.native.quotient, dividend ^ sign)) ^ sign

    def __rmod__(self, dividend: Any) -> Any:
        if self.native is None or not _is_as_narrow_as_index(dividend):
            return dividend % self.value()
        if not dividend.native.is_signed_integer:
            return _on_index(self.native.remainder, dividend)
        return dividend - dividend // self * math.max(self.value(), 1)

    def __rdivmod__(self, dividend: Any) -> tuple[Any, Any]:
        return dividend // self, dividend % self

    def _refuse(self, *other: object) -> NoReturn:
        raise TypeError("a Divisor is only divided by: for its number, write d.value()")

    __bool__ = __eq__ = __ne__ = __mul__ = __rmul__ = __rtruediv__ = _refuse
    __hash__ = object.__hash__


Divisor.parameter_type = Divisor


def divisors(shape: Iterable[int]) -> tuple[Divisor, ...]:
    """A `Divisor` for each extent, as an argument for `unflatten`."""
    return tuple(map(Divisor, shape))


def unflatten(flat: Any, shape: Sequence[Any]) -> tuple[Any, ...]:
    """NumPy's `unravel_index`. Past the last element, the first coordinate is out of range."""
    prepared = [x.native for x in shape if isinstance(x, Divisor) and x.native is not None]
    if len(prepared) == len(shape):
        return tuple(map(wrap, _native.unflatten_fast(index_of(flat), prepared)))
    extents = [x.value() if isinstance(x, Divisor) else x for x in shape]
    return tuple(map(wrap, _native.unflatten(index_of(flat), coordinates(extents))))
