"""What a call in a kernel runs: the rewritten function, or the device's twin of a built-in."""

import ast
import copy
import functools
import inspect
import types
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

from cubist._front import control, liveness, recording, rewrite, source
from cubist._front.twins import twin_of
from cubist._lang import trees
from cubist.errors import error_in

F = TypeVar("F", bound=Callable[..., Any])

_NOT_PLAIN = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_CHANGING = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "fill", "insert", "pop"),
    *("popitem", "popleft", "remove", "reverse", "setdefault", "sort", "update"),
}
_rewritten: weakref.WeakKeyDictionary[types.CodeType, dict[Any, types.CodeType | None]]
_rewritten = weakref.WeakKeyDictionary()


def _rewrite(function: types.FunctionType, runner: str) -> types.CodeType | None:
    code = function.__code__
    definition = copy.deepcopy(source.definition_of(function))
    if definition is None:
        return None
    rewrite.mangle_private_names(definition, function.__qualname__)
    rewriter = rewrite.Rewriter(code.co_filename)
    lines = None
    if isinstance(definition, ast.Lambda):
        rewriter.generic_visit(definition)
    else:
        lines = liveness.last_lines(definition)
        rewriter.function(definition, runner)
    compiled = source.compile_alone(definition, code, (*code.co_freevars, rewrite.SUPPORT))
    return liveness.marked(compiled, lines)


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
        raise error_in(
            code, "a kernel needs its source: define it in a file, or in a cell without %%time"
        )
    return result


def _is_numpys(function: Any) -> bool:
    return type(function).__module__.startswith("numpy") and hasattr(function, "__name__")


def callee(function: Any) -> Any:
    if isinstance(function, types.FunctionType):
        code = function.__code__
        if trees.is_library(function.__module__) or code.co_flags & _NOT_PLAIN:
            return function
        return function if liveness.is_marked(code) else rewritten(function) or function
    if isinstance(function, types.MethodType):
        return types.MethodType(callee(function.__func__), function.__self__)
    if isinstance(function, functools.partial):
        return functools.partial(callee(function.func), *function.args, **function.keywords)
    if isinstance(function, types.BuiltinMethodType) and function.__name__ in _CHANGING:
        recording.current().aliases.before_change(function.__self__)
    if isinstance(function, types.BuiltinFunctionType | type) or _is_numpys(function):
        return twin_of(function)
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


def outline(helper: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Calls a helper that is compiled once for all such calls, like `__noinline__`.

    One that accesses memory, or works with other units, is inlined all the same.
    """
    return control.outlined(lambda: callee(helper)(*arguments, **keywords))
