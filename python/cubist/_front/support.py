"""What rewritten code calls, as `__cubist__`."""

import collections
import dataclasses
import enum
import operator
import types
from collections.abc import Callable
from typing import Any

from cubist._front import recording
from cubist._front.aliases import is_mutable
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
from cubist._front.twins import widened_term
from cubist._lang import math, text, trees
from cubist._lang.memory import Addressable, Reference, frozen
from cubist._lang.operators import Operand
from cubist._lang.text import formatted
from cubist._lang.values import Bool, Int, Value, cast
from cubist.errors import Error, kernel_error

__all__ = [
    "and_", "branch", "break_", "callee", "continue_", "for_", "formatted", "function",
    "kernel_body", "or_", "return_", "tested", "while_",
]  # fmt: skip

# No handler of the user's may take these.
JUMPS = (Jump, Unreachable, Error)


def _equal(a: Any, b: Any) -> Any:
    """Python would compare containers and dataclasses with an `if` of its own."""
    compare = getattr(type(a).__eq__, "__code__", None)
    is_generated = (
        dataclasses.is_dataclass(a) and compare is not None and compare.co_filename.startswith("<")
    )
    if not (isinstance(a, tuple | list) or is_generated) or not text.has_device_values((a, b)):
        return a == b
    left, right = trees.split(a), trees.split(b)
    is_alike = (isinstance(a, tuple) and isinstance(b, tuple)) or type(a) is type(b)
    if left is None or right is None or not is_alike or left[0].keys != right[0].keys:
        return False
    pairs = (_equal(*pair) for pair in zip(left[1], right[1], strict=True))
    return math.all(math.all(each) if hasattr(each, "__len__") else each for each in pairs)


def _unequal(a: Any, b: Any) -> Any:
    is_composite = isinstance(a, tuple | list) or dataclasses.is_dataclass(a)
    return not_(_equal(a, b)) if is_composite and not math.is_on_device(a) else a != b


def _is(a: Any, b: Any) -> Any:
    kinds = (bool | Bool, enum.IntEnum | Int)
    if math.is_on_device(a, b) and any(isinstance(a, x) and isinstance(b, x) for x in kinds):
        return a == b
    is_rebuilt = isinstance(a, tuple) and type(a) is type(b) and text.has_device_values((a, b))
    if a is not b and (is_rebuilt or recording.current().aliases.may_be_same(a, b)):
        raise kernel_error(
            "which object this is depends on the device: compare with ==, or keep a flag"
        )
    return a is b


def _contains(item: Any, container: Any) -> Any:
    if isinstance(container, range) and isinstance(item, Operand):
        steps = (item - container.start) // container.step
        is_whole = (item - container.start) % container.step == 0
        return is_whole & (steps >= 0) & (steps < len(container))
    is_plain = isinstance(container, tuple | list | set | frozenset | dict)
    if is_plain and text.has_device_values((item, *container)):
        return math.any(_equal(item, each) for each in container)
    return item in container


_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": _equal,
    "NotEq": _unequal,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Is": _is,
    "IsNot": lambda a, b: not_(_is(a, b)),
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


def changed(holder: Any) -> Any:
    """Before an item or an attribute is assigned."""
    if isinstance(holder, Addressable | Reference):
        return holder
    this = recording.current()
    is_watched = is_mutable(holder) or isinstance(holder, list | dict) or hasattr(holder, "tobytes")
    is_namespace = isinstance(holder, type | types.ModuleType | types.FunctionType)
    if is_namespace or (this.blocks > 0 and not is_watched):
        raise kernel_error(
            f"a kernel cannot assign to a part of this {type(holder).__name__} here: "
            "use a variable, a list, a dict or a struct"
        )
    this.aliases.before_change(holder)
    return holder


def updating(target: Any, operand: Any) -> Any:
    """The right side of `+=` and its like, which change containers in place."""
    if isinstance(target, list | dict | set | collections.deque) or hasattr(target, "flags"):
        recording.current().aliases.before_change(target)
    return widened_term(target, operand)


def on_elements(function: Callable[..., Any]) -> Callable[..., Any]:
    """In `move(p[i])`, the function gets a copy, and so must not change it."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        with recording.current().aliases.thawing():
            values = [frozen(x.read()) if isinstance(x, Reference) else x for x in arguments]
            return function(*values, **keywords)

    return call


def matched(subject: Any) -> Any:
    if math.is_on_device(subject) or (isinstance(subject, tuple) and math.is_on_device(*subject)):
        raise kernel_error("`match` runs at compile time: test a device value with `if`")
    return subject


class Referring:
    """`Referring(x)[i]` is `x[i]`, but an element of device memory is not read yet."""

    def __init__(self, holder: Any) -> None:
        self._holder = holder

    def __getitem__(self, key: Any) -> Any:
        holder = self._holder
        if isinstance(holder, Addressable):
            part = holder.part(key)
            return holder.refer(key) if part is None else part
        return (holder.part(key) if isinstance(holder, Reference) else None) or holder[key]


def refer_to_member(holder: Any, name: str) -> Any:
    return (holder.part(name) if isinstance(holder, Reference) else None) or getattr(holder, name)
