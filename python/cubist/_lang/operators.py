"""The operators that scalars, vectors and tiles share."""

import copy
import numbers
import operator
import types
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NoReturn

from cubist._lang import promotion
from cubist._lang.promotion import OnDevice, Raw
from cubist._native import Element, Op
from cubist.errors import at_line, kernel_error

_WRAPPERS: dict[type, Callable[[Any], "Operand"]] = {}


def register_wrapper(native: type, wrapper: Callable[[Any], "Operand"]) -> None:
    _WRAPPERS[native] = wrapper


def wrap(raw: OnDevice) -> Any:
    return _WRAPPERS[type(raw)](raw)


def try_raw(value: object) -> Raw | None:
    if isinstance(value, Operand):
        return value._raw  # type: ignore[no-any-return]
    if isinstance(value, bool) or type(value).__name__ in ("bool", "bool_"):  # NumPy's too
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    return float(value) if isinstance(value, numbers.Real) else None


def refuse_uncalled(value: object) -> None:
    if isinstance(value, types.MethodType | types.FunctionType):
        kind = "method" if isinstance(value, types.MethodType) else "function"
        raise TypeError(at_line(f"{value.__name__} is a {kind}: write {value.__name__}()"))


def raw_of(value: object) -> Any:
    raw = try_raw(value)
    if raw is None:
        refuse_uncalled(value)
        raise TypeError(at_line(f"a number is needed here, not {type(value).__name__}"))
    return raw


Operator = Callable[[Any, Any], Any]


def _binary(
    compute: Callable[[Raw, Raw], OnDevice], of_complex: Operator | None = None
) -> Operator:
    def method(self: "Operand", other: object) -> Any:
        if isinstance(other, complex) and of_complex is not None:
            from cubist._lang.small_algebra import Complex

            return of_complex(Complex(self), Complex(other))
        raw = try_raw(other)
        if raw is None:
            refuse_uncalled(other)
            return NotImplemented
        result = compute(self._raw, raw)
        return copy.copy(self) if result is self._raw else wrap(result)

    return method


def _both(
    compute: Callable[[Raw, Raw], OnDevice], of_complex: Operator | None = None
) -> tuple[Operator, Operator]:
    reflected = of_complex and (lambda a, b: of_complex(b, a))
    return _binary(compute, of_complex), _binary(lambda a, b: compute(b, a), reflected)


def _divmod(a: Any, b: Any) -> tuple[Any, Any]:
    return a // b, a % b


class Operand:
    """Something that is computed on the device."""

    __slots__ = ("__weakref__", "_raw")
    _raw: Any
    __array_ufunc__: ClassVar[None] = None  # NumPy's scalars then leave the operation to this class

    __add__, __radd__ = _both(partial(promotion.arithmetic, Op.add), operator.add)
    __sub__, __rsub__ = _both(promotion.subtract, operator.sub)
    __mul__, __rmul__ = _both(partial(promotion.arithmetic, Op.mul), operator.mul)
    __truediv__, __rtruediv__ = _both(
        partial(promotion.apply, Op.div, least=Element.F32), operator.truediv
    )
    __floordiv__, __rfloordiv__ = _both(promotion.floor_divide)
    __mod__, __rmod__ = _both(promotion.modulo)
    __pow__, __rpow__ = _both(promotion.power)
    __lshift__, __rlshift__ = _both(partial(promotion.shift, Op.shl))
    __rshift__, __rrshift__ = _both(partial(promotion.shift, Op.shr))
    __and__, __rand__ = _both(partial(promotion.apply, Op.bit_and))
    __or__, __ror__ = _both(partial(promotion.apply, Op.bit_or))
    __xor__, __rxor__ = _both(partial(promotion.apply, Op.bit_xor))
    __eq__ = _binary(partial(promotion.compare, Op.eq))
    __ne__ = _binary(partial(promotion.compare, Op.ne))
    __lt__ = _binary(partial(promotion.compare, Op.lt))
    __le__ = _binary(partial(promotion.compare, Op.le))
    __gt__ = _binary(partial(promotion.compare, Op.gt))
    __ge__ = _binary(partial(promotion.compare, Op.ge))

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return _divmod(self, other)

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return _divmod(other, self)

    def __pos__(self) -> Any:
        return copy.copy(self)

    def __neg__(self) -> Any:
        return wrap(promotion.arithmetic(Op.neg, promotion.signed(self._raw)))

    def __invert__(self) -> Any:
        return wrap(promotion.record(Op.bit_not, promotion.signed(self._raw)))

    def __abs__(self) -> Any:
        return wrap(promotion.arithmetic(Op.abs, self._raw))

    def __bool__(self) -> NoReturn:
        raise kernel_error(
            "a device value cannot steer this code, which runs at compile time. Only the `if`, "
            "`while`, `and`, `or` and `not` of a function can: write a loop in place of a "
            "comprehension, a generator or a built-in such as sorted, and "
            " mark an operator, a property or a constructor with @cb.function. "
            "A function also needs its source, in a file or a notebook"
        )

    def __index__(self) -> NoReturn:
        raise kernel_error(
            "a device value is not known at compile time, as it must be here. For a table, "
            "use cb.local(type, n) or cb.constants(type, numbers) in place of a list"
        )

    def __float__(self) -> NoReturn:
        raise kernel_error(
            "a device value is not known at compile time, so a library's function cannot take it: "
            "use Cubist's own"
        )

    def __array__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise kernel_error(
            "NumPy runs at compile time, and cannot take a device value. To index an array with "
            "one, pass the array as an argument, or use cb.constants(type, numbers)"
        )

    def __format__(self, spec: str = "") -> NoReturn:
        raise kernel_error("a device value is printed by print, alone or in an f-string")

    __str__ = __format__

    def __hash__(self) -> NoReturn:
        raise kernel_error("a device value cannot be a key of a dict or a set: compare it with ==")
