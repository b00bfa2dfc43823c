"""Python's arithmetic in terms of the tracer's, whose types never mix.

Operands here are raw: the tracer's handles and tiles, and Python's numbers.
"""

import threading
from collections.abc import Iterable
from functools import reduce
from typing import Any, TypeAlias

from cubist import _native
from cubist._native import Element, Handle, Op, Type
from cubist.errors import kernel_error

Number: TypeAlias = bool | int | float
OnDevice: TypeAlias = Handle | _native.Tile
Raw: TypeAlias = OnDevice | Number

FLOATS = frozenset(each for each in Element if Type(each, 1).is_float)
SIGNED = frozenset(each for each in Element if Type(each, 1).is_signed_integer)


def size_of(element: Element) -> int:
    return Type(element, 1).bytes


class _Defaults(threading.local):
    real = Element.F32
    """What Python's floats become: `F64` in a kernel that is given any."""


defaults = _Defaults()


def signed_index() -> Element:
    """What an `Index` becomes once it may be negative. Positions and sizes stay within it."""
    return Element.I32 if size_of(Element.Index) == 4 else Element.I64


def common_element(a: Element, b: Element) -> Element | None:
    """The one that both convert to: a float, or an integer that holds all their values."""
    if a == b or b == Element.Bool:
        return a
    if a == Element.Bool:
        return b
    if a in FLOATS or b in FLOATS:
        if Element.F64 in (a, b):
            return Element.F64
        narrow, wide = sorted((a, b), key=size_of)
        holds_fp8 = narrow in FLOATS and size_of(narrow) == 1 and wide in FLOATS
        return wide if holds_fp8 and size_of(wide) == 2 else Element.F32
    if Element.Index in (a, b):
        other = a if b == Element.Index else b
        if size_of(other) == 8:
            return other
        return signed_index() if other in SIGNED else Element.Index
    narrow, wide = sorted((a, b), key=size_of)
    if (a in SIGNED) == (b in SIGNED) or (wide in SIGNED and size_of(wide) > size_of(narrow)):
        return wide
    return Element.I32 if size_of(wide) < 4 else None


def element_for(numbers: Iterable[Number]) -> Element:
    """The type that Python's numbers get when nothing else gives them one."""
    numbers = list(numbers)
    if any(isinstance(each, float) for each in numbers):
        return defaults.real
    if all(isinstance(each, bool) for each in numbers):
        return Element.Bool
    if all(-(2**31) <= each < 2**31 for each in numbers):
        return Element.I32
    return Element.I64 if all(each < 2**63 for each in numbers) else Element.U64


def meeting(element: Element, number: Number) -> Element:
    """The type of an operation on a value and a number, which mostly takes the value's."""
    if element in FLOATS or isinstance(number, bool):
        return element
    if isinstance(number, float) or element == Element.Bool:
        return element_for([number])
    if size_of(element) < 4 and not _fits(number, element):
        return Element.U32 if 2**31 <= number < 2**32 else element_for([number])
    return signed_index() if element == Element.Index and number < 0 else element


def joined_element(operands: Iterable[Raw]) -> Element | None:
    operands = list(operands)
    numbers = [each for each in operands if isinstance(each, int | float)]
    elements = [each.type.element for each in operands if not isinstance(each, int | float)]
    if not elements:
        return element_for(numbers)
    element: Element | None = elements[0]
    for other in elements[1:]:
        element = None if element is None else common_element(element, other)
    return None if element is None else reduce(meeting, numbers, element)


def convert(operand: Raw, element: Element) -> Raw:
    """A number stays one, so that the tracer checks that it fits."""
    if isinstance(operand, int | float):
        if element == Element.Bool:
            return bool(operand)
        return int(operand) if isinstance(operand, bool) else operand
    if operand.type.element == element:
        return operand
    if isinstance(operand, Handle):
        return _native.cast(element, operand)
    return operand.cast(Type(element, 1))


def on_device(operand: Raw, element: Element | None = None) -> OnDevice:
    if not isinstance(operand, int | float):
        return operand
    element = element_for([operand]) if element is None else element
    return _native.make(Type(element, 1), convert(operand, element))  # type: ignore[arg-type]


def unified(operands: Iterable[Raw], least: Element | None = None) -> list[Raw]:
    """The operands in one type. With `least`, that is no Bool, or with F32 no integer."""
    operands = list(operands)
    element = joined_element(operands)
    if least == Element.F32 and element not in FLOATS:
        element = defaults.real
    elif element is None:
        names = sorted({x.type.element.name for x in operands if not isinstance(x, int | float)})
        raise kernel_error(
            f"{' and '.join(names)} do not mix, as neither holds the other's values: "
            f"convert one, as in cb.{names[-1]}(x)"
        )
    elif element == Element.Bool and least is not None:
        element = least
    converted = [convert(each, element) for each in operands]
    if all(isinstance(each, int | float) for each in converted):
        converted[0] = on_device(converted[0], element)
    return converted


def record(op: Op, *operands: Any) -> OnDevice:
    """The operation as it is, on operands of one type."""
    if any(isinstance(each, _native.Tile) for each in operands):
        return _native.Tile.apply(op, operands)
    return _native.select(*operands) if op == Op.select else _native.apply(op, operands)


def element_of(operands: Iterable[Raw]) -> Element:
    return next(each.type.element for each in operands if not isinstance(each, int | float))


def apply(op: Op, *operands: Raw, least: Element | None = None) -> OnDevice:
    return record(op, *unified(operands, least))


def signed(operand: Raw) -> Raw:
    is_index = not isinstance(operand, int | float) and operand.type.element == Element.Index
    return convert(operand, signed_index()) if is_index else operand


def promoted(operand: Raw) -> Raw:
    """As in C, so that a sum or a product of bytes does not wrap. A tile stays as it is."""
    if (
        isinstance(operand, Handle)
        and not operand.type.is_float
        and size_of(operand.type.element) < 4
    ):
        return convert(operand, Element.I32)
    return operand


def arithmetic(op: Op, *operands: Raw) -> OnDevice:
    """A narrow integer that meets a wide one takes that one's type."""
    return record(op, *map(promoted, unified(operands, Element.I32)))


def subtract(a: Raw, b: Raw) -> OnDevice:
    return arithmetic(Op.sub, signed(a), signed(b))


def _fits(number: int, element: Element) -> bool:
    bits = 8 * size_of(element) - (element in SIGNED)
    return (-(2**bits) if element in SIGNED else 0) <= number < 2**bits


def compare(op: Op, a: Raw, b: Raw) -> OnDevice:
    number, element = a if isinstance(a, int) else b, joined_element((a, b))
    is_integer = element is not None and element not in FLOATS and element != Element.Bool
    if isinstance(number, int) and is_integer and element and not _fits(number, element):
        a, b = on_device(a), on_device(b)  # as in `byte < 256`
    if joined_element((a, b)) is not None:
        return apply(op, a, b, least=None if op in (Op.eq, Op.ne) else Element.I32)
    # A signed value and an unsigned one that is at least as wide.
    assert not isinstance(a, int | float) and not isinstance(b, int | float)
    first_is_signed = a.type.element in SIGNED
    unsigned = (b if first_is_signed else a).type.element
    is_negative = record(Op.lt, a if first_is_signed else b, 0)
    holds_then = op in ((Op.ne, Op.lt, Op.le) if first_is_signed else (Op.ne, Op.gt, Op.ge))
    return record(
        Op.select, is_negative, holds_then, record(op, convert(a, unsigned), convert(b, unsigned))
    )


def _is_power_of_two(operand: Raw) -> bool:
    return isinstance(operand, int) and operand > 0 and operand.bit_count() == 1


def floor_divide(a: Raw, b: Raw) -> OnDevice:
    a, b = map(promoted, unified((a, b), Element.I32))
    element = element_of((a, b))
    if element in FLOATS:
        # As CPython does: `floor(a / b)` is wrong where the quotient rounds up to a whole number.
        rest = record(Op.fmod, a, b)
        whole = record(Op.rint, record(Op.div, record(Op.sub, a, rest), b))
        is_past = record(Op.ne, record(Op.floor_mod, a, b), rest)
        return record(Op.select, is_past, record(Op.sub, whole, 1), whole)
    if element not in SIGNED:
        return record(Op.div, a, b)
    if isinstance(b, int) and _is_power_of_two(b):
        return record(Op.shr, a, b.bit_length() - 1)
    quotient, rest = record(Op.div, a, b), record(Op.rem, a, b)
    signs_differ = record(Op.lt, record(Op.bit_xor, rest, b), 0)
    is_past = record(Op.bit_and, record(Op.ne, rest, 0), signs_differ)
    return record(Op.sub, quotient, convert(is_past, element))


def modulo(a: Raw, b: Raw) -> OnDevice:
    a, b = map(promoted, unified((a, b), Element.I32))
    element = element_of((a, b))
    if element in SIGNED and isinstance(b, int) and _is_power_of_two(b):
        return record(Op.bit_and, a, b - 1)
    return record(Op.floor_mod if element in FLOATS or element in SIGNED else Op.rem, a, b)


def shift(op: Op, value: Raw, count: Raw) -> OnDevice:
    """The result has the value's type. The tracer would take a large count modulo the width."""
    if isinstance(value, int | float) or value.type.element == Element.Bool:
        value, count = unified((value, promoted(count)), Element.I32)
    value = promoted(value) if op == Op.shl else value
    element = element_of((value, count))
    last = 8 * size_of(element) - 1
    if isinstance(count, int | float):
        if count < 0:
            raise ValueError("negative shift count")
        return record(op, value, count) if count <= last else record(op, record(op, value, last), 1)
    if op == Op.shr and element in SIGNED:
        return record(op, value, convert(record(Op.min, count, last), element))
    return record(
        Op.select, record(Op.le, count, last), record(op, value, convert(count, element)), 0
    )


def power(base: Raw, exponent: Raw) -> OnDevice:
    is_float = joined_element((base, exponent)) in FLOATS
    if isinstance(exponent, int) and exponent >= 0 and (exponent <= 2 or not is_float):
        base, _ = unified((promoted(base), exponent), Element.I32)
        assert not isinstance(base, int | float)
        if exponent == 0:
            return record(Op.select, record(Op.eq, base, base), on_device(1, base.type.element), 1)
        result = base
        for bit in f"{exponent:b}"[1:]:
            result = record(Op.mul, result, result)
            result = record(Op.mul, result, base) if bit == "1" else result
        return result
    if not is_float and not isinstance(exponent, int):
        raise kernel_error(
            "an integer's exponent must be known at compile time: shift with <<, or use a float"
        )
    return apply(Op.pow, base, exponent, least=Element.F32)
