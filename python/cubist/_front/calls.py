"""What a call in a kernel runs: the rewritten function, or the device's twin of a built-in."""

import ast
import builtins
import copy
import functools
import inspect
import math as host_math
import types
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

from cubist._front import recording, rewrite, source
from cubist._lang import loops, math, text, trees
from cubist._lang.loops import Counted
from cubist._lang.memory import Memory
from cubist._lang.small_algebra import Complex
from cubist._lang.values import F32, I32, Bool, Float, Int
from cubist._lang.views import View
from cubist.errors import error_in

F = TypeVar("F", bound=Callable[..., Any])

_NOT_PLAIN = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_MARK = "rewritten by Cubist"
_rewritten: weakref.WeakKeyDictionary[types.CodeType, dict[Any, types.CodeType | None]]
_rewritten = weakref.WeakKeyDictionary()


def _rewrite(function: types.FunctionType, runner: str) -> types.CodeType | None:
    code = function.__code__
    definition = copy.deepcopy(source.definition_of(function))
    if definition is None:
        return None
    rewriter = rewrite.Rewriter(code.co_filename)
    if isinstance(definition, ast.Lambda):
        rewriter.generic_visit(definition)
    else:
        rewriter.function(definition, runner)
    return _marked(source.compile_alone(definition, code, (*code.co_freevars, rewrite.SUPPORT)))


def _marked(code: types.CodeType) -> types.CodeType:
    """A function that is defined in this one has been rewritten with it."""
    inner = (_marked(x) if isinstance(x, types.CodeType) else x for x in code.co_consts)
    return code.replace(co_consts=(*inner, _MARK))


def rewritten(function: types.FunctionType, runner: str = "function") -> types.FunctionType | None:
    """None if it has no source."""
    from cubist._front import support

    code = function.__code__
    # Code objects of two files may be equal.
    known, key = _rewritten.setdefault(code, {}), (code.co_filename, runner)
    if key not in known:
        known[key] = _rewrite(function, runner)
    if (new := known[key]) is None:
        return None
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    cells[rewrite.SUPPORT] = types.CellType(support)
    closure = tuple(cells[name] for name in new.co_freevars)
    result = types.FunctionType(new, function.__globals__, None, function.__defaults__, closure)
    result.__kwdefaults__ = function.__kwdefaults__
    return result


def rewritten_kernel(function: types.FunctionType) -> types.FunctionType:
    code = function.__code__
    if code.co_flags & _NOT_PLAIN:
        raise error_in(code, "a kernel cannot be a generator or a coroutine")
    if (result := rewritten(function, "kernel_body")) is None:
        raise error_in(code, "a kernel needs its source: define it in a file or a notebook")
    return result


def callee(function: Any) -> Any:
    if isinstance(function, types.FunctionType):
        code = function.__code__
        if trees.is_library(function.__module__) or code.co_flags & _NOT_PLAIN:
            return function
        return function if code.co_consts[-1:] == (_MARK,) else rewritten(function) or function
    if isinstance(function, types.MethodType):
        return types.MethodType(callee(function.__func__), function.__self__)
    if isinstance(function, functools.partial):
        return functools.partial(callee(function.func), *function.args, **function.keywords)
    if isinstance(function, types.BuiltinFunctionType | type):
        return _TWINS.get(function, function)
    if type(function).__name__ == "ufunc":
        twin = getattr(math, function.__name__.replace("arc", "a").removesuffix("imum"), None)
        return function if twin is None else _on_device_values(function, twin)
    method = getattr(type(function), "__call__", None)  # noqa: B004
    is_users = isinstance(method, types.FunctionType) and not trees.is_library(method.__module__)
    if hasattr(function, "as_function"):  # a kernel serves as a helper too
        return callee(function.as_function())
    return types.MethodType(callee(method), function) if is_users else function


def function(plain: F) -> F:
    """Lets an operator, a property or a constructor branch on the device, as other functions do."""

    @functools.wraps(plain)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        return (callee(plain) if recording.is_recording() else plain)(*arguments, **keywords)

    return cast(F, wrapper)


def _on_device_values(on_host: Callable[..., Any], on_device: Callable[..., Any]) -> Any:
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


def _length(value: Any) -> Any:
    if isinstance(value, View):
        return value.shape[0]
    return value.size() if isinstance(value, Memory) else len(value)


def _to_integer(rounding: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: x if isinstance(x, Int) else I32(x if isinstance(x, Bool) else rounding(x))


def _round(x: Any, digits: int | None = None) -> Any:
    if digits is None:
        return _to_integer(math.rint)(x)
    return math.rint(x * 10.0**digits) / 10.0**digits


def _log(x: Any, base: Any = None) -> Any:
    return math.log(x) if base is None else math.log(x) / callee(host_math.log)(base)


def _hypot(*sides: Any) -> Any:
    return functools.reduce(math.hypot, sides) if len(sides) > 1 else abs(sides[0])


_ON_DEVICE: dict[Any, Callable[..., Any]] = {
    **{
        getattr(host_math, name): getattr(math, name)
        for name in dir(host_math)
        if not name.startswith("_") and hasattr(math, name)
    },
    host_math.floor: _to_integer(math.floor),
    host_math.ceil: _to_integer(math.ceil),
    host_math.trunc: _to_integer(math.trunc),
    host_math.gamma: math.tgamma,
    host_math.log: _log,
    host_math.hypot: _hypot,
    host_math.radians: lambda x: x * (host_math.pi / 180),
    host_math.degrees: lambda x: x * (180 / host_math.pi),
    range: loops.range,
    len: _length,
    enumerate: _enumerate,
    zip: _zip,
    reversed: _reversed,
    int: _to_integer(lambda x: x),
    float: lambda x: x if isinstance(x, Float) and x.native.bytes >= 4 else F32(x),
    bool: Bool,
    round: _round,
    complex: Complex,
}
_TWINS: dict[Any, Callable[..., Any]] = {
    **{host: _on_device_values(host, twin) for host, twin in _ON_DEVICE.items()},
    builtins.min: math.min,
    builtins.max: math.max,
    builtins.any: math.any,
    builtins.all: math.all,
    builtins.print: text.print,
}
