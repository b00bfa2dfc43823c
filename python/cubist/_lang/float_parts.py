"""The functions of `<cmath>` that take a float apart and put it together, lane by lane."""

from collections.abc import Callable
from typing import Any

from cubist import _native
from cubist._lang import promotion
from cubist._lang.operators import raw_of, wrap
from cubist._lang.small_algebra import Vec3
from cubist._lang.values import handle_of
from cubist._native import Element, Handle, Type
from cubist.errors import kernel_error

FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL = _native.float_classes


def _as_wide_as_each_other(handles: list[Handle]) -> list[Handle]:
    width = max(each.type.width for each in handles)
    return [_native.make(Type(each.type.element, width), each) for each in handles]


def _floats(*values: Any) -> list[Handle]:
    raws = promotion.unified(map(raw_of, values), Element.F32)
    element = promotion.element_of(raws)
    return _as_wide_as_each_other([handle_of(wrap(promotion.on_device(x, element))) for x in raws])


def _lanewise(record: Callable[..., Any]) -> Callable[..., Any]:
    def function(*operands: Any) -> Any:
        if not any(isinstance(each, Vec3) for each in operands):
            result = record(*operands)
            return tuple(map(wrap, result)) if isinstance(result, tuple) else wrap(result)
        lanes = list(map(function, *(x if isinstance(x, Vec3) else [x] * 3 for x in operands)))
        return tuple(map(Vec3, *lanes)) if isinstance(lanes[0], tuple) else Vec3(*lanes)

    return function


def _ldexp(x: Any, exponent: Any) -> Handle:
    power = handle_of(exponent)
    if power.type.is_float:
        raise kernel_error("the exponent of ldexp is an integer: convert with int(x)")
    return _native.ldexp(*_as_wide_as_each_other([*_floats(x), power]))


fpclassify = _lanewise(lambda x: _native.fpclassify(*_floats(x)))
ilogb = _lanewise(lambda x: _native.ilogb(*_floats(x)))
isnormal = _lanewise(lambda x: _native.isnormal(*_floats(x)))
lrint = _lanewise(lambda x: _native.lrint(*_floats(x)))
lround = _lanewise(lambda x: _native.lround(*_floats(x)))
frexp = _lanewise(lambda x: _native.frexp(*_floats(x)))
modf = _lanewise(lambda x: _native.modf(*_floats(x)))
nextafter = _lanewise(lambda start, toward: _native.nextafter(*_floats(start, toward)))
lerp = _lanewise(lambda a, b, t: _native.lerp(*_floats(a, b, t)))
ldexp = scalbn = _lanewise(_ldexp)
