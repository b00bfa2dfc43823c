"""What rewritten code calls, as `__cubist__`."""

import operator
from collections.abc import Callable
from typing import Any

from cubist._front import recording
from cubist._front.calls import callee
from cubist._front.control import (
    Jump,
    Unreachable,
    and_,
    branch,
    break_,
    continue_,
    for_,
    function,
    kernel_body,
    not_,
    or_,
    return_,
    tested,
    while_,
)
from cubist._lang import math, text
from cubist._lang.memory import Memory, Reference
from cubist._lang.operators import Operand
from cubist._lang.text import formatted
from cubist._lang.values import Value, cast
from cubist._lang.views import View
from cubist.errors import kernel_error

__all__ = [
    "JUMPS", "Referring", "and_", "assert_", "before_raise", "branch", "break_", "callee",
    "compare", "continue_", "declared", "for_", "formatted", "function", "kernel_body", "not_",
    "or_", "refer_to_member", "return_", "tested", "while_",
]  # fmt: skip

JUMPS = (Jump, Unreachable)


def _contains(item: Any, container: Any) -> Any:
    if isinstance(container, range) and isinstance(item, Operand):
        steps = (item - container.start) // container.step
        is_whole = (item - container.start) % container.step == 0
        return is_whole & (steps >= 0) & (steps < len(container))
    is_plain = isinstance(container, tuple | list | set | frozenset | dict)
    if is_plain and math.is_on_device(item, *container):
        return math.any(item == each for each in container)
    return item in container


_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Is": operator.is_,
    "IsNot": operator.is_not,
    "In": _contains,
    "NotIn": lambda item, container: not_(_contains(item, container)),
}


def compare(names: tuple[str, ...], left: Any, right: Any, *later: Callable[[], Any]) -> Any:
    holds = _COMPARISONS[names[0]](left, right)
    if not later:
        return holds
    return and_(holds, lambda: compare(names[1:], right, later[0](), *later[1:]))


def assert_(holds: Any, message: Callable[[], Any]) -> None:
    # `assert False` may stand in an arm that the device never takes.
    if isinstance(holds, Operand) or (not holds and recording.current().blocks > 0):
        text.device_assert(holds, message())
    elif not holds:
        raise AssertionError(message())


def before_raise(holds: Any) -> Any:
    if isinstance(holds, Operand):
        raise kernel_error("the device cannot `raise`: use `assert`, which fails at the next sync")
    return holds


def declared(annotation: Callable[[], Any], value: Any) -> Any:
    """`total: cb.F64 = 0` converts."""
    try:
        kind = annotation()
    except NameError:  # it is only for a type checker
        return value
    is_device_type = isinstance(kind, type) and issubclass(kind, Value) and hasattr(kind, "native")
    return cast(kind, value) if is_device_type else value


class Referring:
    """`Referring(x)[i]` is `x[i]`, but an element of device memory is not read yet."""

    def __init__(self, holder: Any) -> None:
        self._holder = holder

    def __getitem__(self, key: Any) -> Any:
        holder = self._holder
        if isinstance(holder, View) and holder.rank() > 1 and not isinstance(key, tuple):
            return holder.fix(0, key)
        if isinstance(holder, Memory):
            return holder.refer(key)
        return (holder.part(key) if isinstance(holder, Reference) else None) or holder[key]


def refer_to_member(holder: Any, name: str) -> Any:
    return (holder.part(name) if isinstance(holder, Reference) else None) or getattr(holder, name)
