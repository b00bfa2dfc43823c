"""What Python's built-ins, `math` and NumPy's functions do with device values."""

import builtins
import functools
import math as host_math
import numbers
import operator
from collections.abc import Callable
from typing import Any, NoReturn

from cubist._front.control import branch, for_
from cubist._lang import float_parts, loops, math, text
from cubist._lang.loops import Counted
from cubist._lang.memory import Memory
from cubist._lang.operators import refuse_uncalled
from cubist._lang.small_algebra import Complex
from cubist._lang.values import F32, F64, I32, I64, Bool, Float, Int, Value
from cubist._lang.views import ShapedMemory
from cubist._runtime.buffer import element_type
from cubist.errors import kernel_error

Function = Callable[..., Any]


def _on_device_values(on_host: Function, on_device: Function) -> Any:
    def either(*arguments: Any, **keywords: Any) -> Any:
        is_on_device = math.is_on_device(*arguments) or any(
            isinstance(each, Memory | Counted) for each in arguments
        )
        return (on_device if is_on_device else on_host)(*arguments, **keywords)

    return either


def _trips(iterable: Any) -> Counted:
    if isinstance(iterable, range):
        return Counted(iterable.start, iterable.stop, iterable.step).trips()
    if not isinstance(iterable, Memory | Counted):
        raise TypeError("a loop on the device cannot go through a Python container as well")
    return iterable.elements() if isinstance(iterable, Memory) else iterable.trips()


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    if not isinstance(iterable, Memory | Counted):
        return ((start + k, item) for k, item in enumerate(iterable))
    loop = _trips(iterable)
    return Counted(0, loop.end, 1, lambda k: (start + k, loop.item(k)))


def _zip(*iterables: Any, strict: bool = False) -> Counted:
    each = [_trips(iterable) for iterable in iterables]
    for loop in each[1:] if strict else ():
        text.device_assert(loop.end == each[0].end, "the arguments of zip differ in length")
    end = math.min([loop.end for loop in each])
    return Counted(0, end, 1, lambda k: tuple(loop.item(k) for loop in each))


def _reversed(iterable: Any) -> Counted:
    loop = _trips(iterable)
    return Counted(0, loop.end, 1, lambda k: loop.item(loop.end - 1 - k))


def _range(*bounds: Any) -> Any:
    if math.is_on_device(*bounds):
        return loops.range(*bounds)
    for bound in bounds:
        refuse_uncalled(bound)
    return range(*bounds)


def _length(value: Any) -> Any:
    if isinstance(value, ShapedMemory):
        return value.shape[0]
    return value.size() if isinstance(value, Memory) else len(value)


def _to_integer(rounding: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def convert(x: Any) -> Any:
        if isinstance(x, Int | Bool):
            return I32(x) if x.native.bytes < 4 else x
        return (I64 if isinstance(x, F64) else I32)(rounding(x))

    return convert


def _round(x: Any, digits: int | None = None) -> Any:
    if digits is None:
        return _to_integer(math.rint)(x)
    if not isinstance(x, Int | Bool):
        return math.rint(x * 10.0**digits) / 10.0**digits
    # A float would lose an integer's low digits.
    step = 10 ** max(-digits, 0)
    below, rest = divmod(x, step)
    return (below + (2 * rest + (below & 1) > step)) * step


def _log(x: Any, base: Any = None) -> Any:
    return math.log(x) if base is None else math.log(x) / _BUILTINS[host_math.log](base)


def widened_term(total: Any, term: Any) -> Any:
    """A sum that starts as Python's number does not stay in a narrow float."""
    is_first = isinstance(total, int | float) and isinstance(term, Value)
    is_narrow = is_first and term.native.is_float and term.native.bytes < 4 * term.native.width
    return F32(term) if is_narrow else term


def _add(total: Any, term: Any) -> Any:
    return total + widened_term(total, term)


def _fold(combine: Function, start: Any, loop: Memory | Counted) -> Any:
    def trip(item: Any) -> None:
        nonlocal start
        start = combine(start, item)

    for_(loop, trip)
    return start


def _sum(items: Any, /, start: Any = 0) -> Any:
    if isinstance(items, Memory | Counted):
        return _fold(_add, start, items)
    items = list(items)
    return functools.reduce(_add, items, start) if math.is_on_device(*items) else sum(items, start)


_KINDS: dict[Any, Any] = {
    bool: Bool,
    int: Int | Bool,
    float: Float,
    complex: Complex,
    numbers.Integral: Int | Bool,
    numbers.Real: Int | Bool | Float,
    numbers.Number: Int | Bool | Float | Complex,
}


def _isinstance(value: Any, kinds: Any) -> bool:
    several = kinds if isinstance(kinds, tuple) else getattr(kinds, "__args__", None)
    if several is not None:
        return any(_isinstance(value, kind) for kind in several)
    return isinstance(value, _KINDS.get(kinds, kinds))


def _extreme(plain: Function, is_better: Function) -> Function:
    def function(*values: Any, key: Function | None = None, **options: Any) -> Any:
        if key is None and len(values) == 1 and isinstance(values[0], Memory):
            return _fold(plain, values[0][0], values[0])
        if key is None:
            return plain(*values, **options)
        from cubist._front.calls import callee

        items = tuple(values[0]) if len(values) == 1 else values
        keyed = [(callee(key)(item), item) for item in items]
        if not keyed:
            return plain(items, **options)

        def better(best: Any, other: Any) -> Any:
            return branch(is_better(other[0], best[0]), lambda: other, lambda: best)

        return functools.reduce(better, keyed)[1]

    return function


_ON_DEVICE: dict[Any, Function] = {
    **{
        getattr(host_math, name): getattr(module, name)
        for module in (math, float_parts)
        for name in dir(host_math)
        if not name.startswith("_") and hasattr(module, name)
    },
    host_math.floor: _to_integer(math.floor),
    host_math.ceil: _to_integer(math.ceil),
    host_math.trunc: _to_integer(math.trunc),
    host_math.gamma: math.tgamma,
    host_math.log: _log,
    host_math.radians: lambda x: x * (host_math.pi / 180),
    host_math.degrees: lambda x: x * (180 / host_math.pi),
    len: _length,
    enumerate: _enumerate,
    zip: _zip,
    reversed: _reversed,
    int: _to_integer(lambda x: x),
    float: lambda x: (
        x
        if isinstance(x, Float) and x.native.bytes >= 4
        else x * 1.0
        if isinstance(x, Int | Bool)
        else F32(x)
    ),
    bool: Bool,
    isinstance: _isinstance,
    round: _round,
    complex: Complex,
}
_BUILTINS: dict[Any, Function] = {
    **{host: _on_device_values(host, twin) for host, twin in _ON_DEVICE.items()},
    builtins.min: _extreme(math.min, lambda a, b: a < b),
    builtins.max: _extreme(math.max, lambda a, b: a > b),
    builtins.range: _range,
    builtins.sum: _sum,
    builtins.any: math.any,
    builtins.all: math.all,
    builtins.print: text.print,
}
# By name, but not all that share one: NumPy's `remainder` is `%`, and its `select` takes lists.
_ALIKE_IN_NUMPY = (
    "all any cbrt ceil copysign cos cosh cross exp exp2 expm1 fabs floor fmax fmin fmod hypot "
    "isfinite isinf isnan log log10 log1p log2 rint signbit sin sinh sqrt tan tanh trunc"
)
_NUMPYS: dict[str, Function] = {
    **{name: getattr(math, name) for name in _ALIKE_IN_NUMPY.split()},
    **{name: getattr(float_parts, name) for name in ("frexp", "ldexp", "modf", "nextafter")},
    **{
        f"arc{name}": getattr(math, f"a{name}")
        for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
    },
    "absolute": abs,
    "angle": math.arg,
    "clip": math.clamp,
    "conjugate": math.conj,
    "divmod": divmod,
    "floor_divide": operator.floordiv,
    "maximum": math.max,
    "minimum": math.min,
    "power": operator.pow,
    "remainder": operator.mod,
    "round": lambda x, decimals=0: _round(x, decimals),
    "square": lambda x: x * x,
    "where": math.select,
}


def _refusing(name: str) -> Function:
    def refuse(*arguments: Any, **keywords: Any) -> NoReturn:
        raise kernel_error(
            f"NumPy's {name} runs at compile time, and has no twin on the device: "
            "write it with operators, a loop or Cubist's functions"
        )

    return refuse


def twin_of(function: Any) -> Any:
    """The function itself, if it has none."""
    is_ufunc = type(function).__name__ == "ufunc"
    if not is_ufunc and getattr(function, "__module__", "") != "numpy":
        return _BUILTINS.get(function, function)
    name = function.__name__
    if isinstance(function, type):
        return _on_device_values(function, lambda value: element_type(function)(value))
    if name in _NUMPYS or is_ufunc or name in ("sum", "min", "max", "mean"):
        return _on_device_values(function, _NUMPYS.get(name) or _refusing(name))
    return function
