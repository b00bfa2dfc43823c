"""Functions of scalars, vectors and tiles, under the names that they have in C++."""

import builtins
import functools
from collections.abc import Callable
from types import TracebackType
from typing import Any

from cubist import _native
from cubist._lang import promotion, trees
from cubist._lang.operators import Operand, raw_of, wrap
from cubist._lang.small_algebra import Complex, Vec3, through_native
from cubist._lang.values import Bool, Vec, cast, handle_of
from cubist._native import Element, Handle, Op
from cubist.errors import kernel_error

Function = Callable[..., Any]

_OF_COMPLEX: dict[Op, Function] = {
    Op.exp: _native.complex_exp,
    Op.log: _native.complex_log,
    Op.sqrt: _native.complex_sqrt,
    Op.pow: _native.complex_pow,
}
_ARITY = {Op.fma: 3} | dict.fromkeys(
    (
        *(Op.atan2, Op.copysign, Op.fdim, Op.fmax, Op.fmin, Op.fmod, Op.hypot, Op.pow),
        *(Op.remainder, Op.rhypot, Op.add_sat, Op.sub_sat, Op.mul_hi, Op.rotl, Op.rotr),
        *(Op.min, Op.max),
    ),
    2,
)


def _lanewise(op: Op, least: Element = Element.F32) -> Function:
    def function(*operands: Any) -> Any:
        if len(operands) != (arity := _ARITY.get(op, 1)):
            raise TypeError(f"{op.name} takes {arity} arguments, not {len(operands)}")
        if op in _OF_COMPLEX and builtins.any(isinstance(x, Complex | complex) for x in operands):
            return through_native(_OF_COMPLEX[op], *operands)
        if builtins.any(isinstance(each, Vec3) for each in operands):
            lanes = (each if isinstance(each, Vec3) else [each] * 3 for each in operands)
            return Vec3(*map(function, *lanes))
        return wrap(promotion.apply(op, *map(raw_of, operands), least=least))

    function.__name__ = function.__qualname__ = op.name
    return function


def _on_handle(function: Callable[[Handle], Handle]) -> Function:
    return lambda value: wrap(function(handle_of(value)))


ceil = _lanewise(Op.ceil)
floor = _lanewise(Op.floor)
trunc = _lanewise(Op.trunc)
rint = _lanewise(Op.rint)
round = _lanewise(Op.round)
sqrt = _lanewise(Op.sqrt)
rsqrt = _lanewise(Op.rsqrt)
cbrt = _lanewise(Op.cbrt)
exp = _lanewise(Op.exp)
exp2 = _lanewise(Op.exp2)
expm1 = _lanewise(Op.expm1)
log = _lanewise(Op.log)
log2 = _lanewise(Op.log2)
log10 = _lanewise(Op.log10)
log1p = _lanewise(Op.log1p)
logb = _lanewise(Op.logb)
sin = _lanewise(Op.sin)
cos = _lanewise(Op.cos)
tan = _lanewise(Op.tan)
asin = _lanewise(Op.asin)
acos = _lanewise(Op.acos)
atan = _lanewise(Op.atan)
sinh = _lanewise(Op.sinh)
cosh = _lanewise(Op.cosh)
tanh = _lanewise(Op.tanh)
asinh = _lanewise(Op.asinh)
acosh = _lanewise(Op.acosh)
atanh = _lanewise(Op.atanh)
erf = _lanewise(Op.erf)
erfc = _lanewise(Op.erfc)
tgamma = _lanewise(Op.tgamma)
lgamma = _lanewise(Op.lgamma)
isnan = _lanewise(Op.isnan)
isinf = _lanewise(Op.isinf)
isfinite = _lanewise(Op.isfinite)
signbit = _lanewise(Op.signbit)
atan2 = _lanewise(Op.atan2)
copysign = _lanewise(Op.copysign)
fdim = _lanewise(Op.fdim)
fma = _lanewise(Op.fma)
fmax = _lanewise(Op.fmax)
fmin = _lanewise(Op.fmin)
fmod = _lanewise(Op.fmod)
_hypot = _lanewise(Op.hypot)
pow = _lanewise(Op.pow)
remainder = _lanewise(Op.remainder)
rhypot = _lanewise(Op.rhypot)
fabs = _lanewise(Op.abs)
nearbyint = rint

add_sat = _lanewise(Op.add_sat, Element.I32)
sub_sat = _lanewise(Op.sub_sat, Element.I32)
mul_hi = _lanewise(Op.mul_hi, Element.I32)
rotl = _lanewise(Op.rotl, Element.I32)
rotr = _lanewise(Op.rotr, Element.I32)
reverse_bits = _lanewise(Op.reverse_bits, Element.I32)
popcount = _lanewise(Op.popcount, Element.I32)
countl_zero = _lanewise(Op.countl_zero, Element.I32)
countr_zero = _lanewise(Op.countr_zero, Element.I32)
find_first_set = _lanewise(Op.find_first_set, Element.I32)
countl_one = _on_handle(_native.countl_one)
countr_one = _on_handle(_native.countr_one)
has_single_bit = _on_handle(_native.has_single_bit)
bit_width = _on_handle(_native.bit_width)
bit_floor = _on_handle(_native.bit_floor)
bit_ceil = _on_handle(_native.bit_ceil)


def is_on_device(*values: object) -> bool:
    return builtins.any(isinstance(each, Operand | Vec3 | Complex) for each in values)


def _extreme(op: Op, on_host: Function) -> Function:
    of_two = _lanewise(op, Element.I32)

    def function(*values: Any, **options: Any) -> Any:
        """Of several values or of one iterable. NaN wins."""
        values = tuple(values[0]) if len(values) == 1 else values
        if options or not is_on_device(*values):
            return on_host(values, **options)
        return functools.reduce(of_two, values)

    return function


min = _extreme(Op.min, builtins.min)
max = _extreme(Op.max, builtins.max)
abs = builtins.abs


def clamp(x: Any, low: Any, high: Any) -> Any:
    return min(max(x, low), high)


def floor_mod(a: Any, b: Any) -> Any:
    return a % b


def hypot(*sides: Any) -> Any:
    return functools.reduce(_hypot, sides) if len(sides) > 1 else fabs(*sides)


def sincos(x: Any) -> tuple[Any, Any]:
    return sin(x), cos(x)


def select(condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no` with both evaluated, for each lane, element or member."""
    if isinstance(condition, Vec3):
        return trees.map_leaves(select, condition, yes, no)
    if not isinstance(condition, Operand):
        return yes if condition else no
    chooses = promotion.convert(raw_of(condition), Element.Bool)

    def choose(first: Any, second: Any) -> Any:
        operands = promotion.unified((raw_of(first), raw_of(second)))
        return wrap(promotion.record(Op.select, chooses, *operands))

    if trees.split(yes) is None:
        return trees.map_leaves(lambda second, first: choose(first, second), no, yes)
    return trees.map_leaves(choose, yes, no)


def _fold(op: Op, lanes: Any, start: Any) -> Any:
    if isinstance(lanes, Operand):
        return wrap(_native.fold_lanes(op, handle_of(lanes)))
    values = [raw_of(each) for each in lanes] or [start]
    return wrap(
        promotion.on_device(functools.reduce(functools.partial(promotion.apply, op), values))
    )


def _vote(op: Op, decisive: bool) -> Function:
    def function(conditions: Any) -> Any:
        """Of a vector's lanes, or of an iterable, whose device values are all evaluated."""
        if isinstance(conditions, Operand):
            return _fold(op, cast(Bool, conditions), None)
        undecided = []
        for each in conditions:
            if isinstance(each, Operand):
                undecided.append(cast(Bool, each))
            elif bool(each) == decisive:
                return decisive
        return _fold(op, undecided, None) if undecided else not decisive

    return function


any = _vote(Op.bit_or, True)
all = _vote(Op.bit_and, False)


def lane_sum(vector: Vec | Vec3) -> Any:
    return _fold(Op.add, vector, 0)


def length(vector: Any) -> Any:
    return sqrt(lane_sum(vector * vector))


def distance(a: Any, b: Any) -> Any:
    return length(a - b)


def normalize(vector: Any) -> Any:
    return vector * rsqrt(lane_sum(vector * vector))


def cross(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


def conj(z: Any) -> Complex:
    return Complex(z).conjugate()


def norm(z: Complex) -> Any:
    """The squared magnitude of a complex number. A vector has a `length`."""
    if not isinstance(z, Complex):
        raise kernel_error("norm takes a complex number: for a vector, use length")
    return z.real * z.real + z.imag * z.imag


def arg(z: Any) -> Any:
    """The angle of a complex number, from -pi to pi."""
    return atan2(Complex(z).imag, Complex(z).real)


def polar(magnitude: Any, angle: Any) -> Complex:
    return Complex(magnitude * cos(angle), magnitude * sin(angle))


class _MathScope:
    def __init__(self, rules: _native.FastMathRules | None) -> None:
        self._rules = rules
        self._open: list[_native.MathScope] = []

    def __enter__(self) -> None:
        scope = _native.MathScope()
        if self._rules is None:
            scope.tighten()
        else:
            scope.relax(self._rules)
        self._open.append(scope)

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._open.pop().close()


class StrictMath(_MathScope):
    """`with StrictMath():` rounds every float operation by itself."""

    def __init__(self) -> None:
        super().__init__(None)


class FastMath(_MathScope):
    """`with FastMath(approximate=True):` relaxes the given rules, or all five if none is given."""

    def __init__(
        self,
        *,
        reassociate: bool | None = None,
        assume_finite: bool | None = None,
        ignore_zero_sign: bool | None = None,
        reciprocal: bool | None = None,
        approximate: bool | None = None,
    ) -> None:
        rules = (reassociate, assume_finite, ignore_zero_sign, reciprocal, approximate)
        relaxes_all = builtins.all(rule is None for rule in rules)
        super().__init__(_native.FastMathRules(*(relaxes_all or bool(rule) for rule in rules)))
