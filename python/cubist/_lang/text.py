"""Printing and assertions on the device."""

from collections.abc import Iterable
from typing import Any, NoReturn

from cubist import _native
from cubist._lang import trees
from cubist._lang.operators import Operand
from cubist._lang.values import condition, handle_of
from cubist._native import Handle
from cubist.errors import kernel_error


class Text:
    """A string with device values in it, from an f-string. Only `print` and `assert` take it."""

    def __init__(self, pattern: str, values: list[Handle]) -> None:
        self.pattern = pattern
        self.values = values

    def __str__(self) -> NoReturn:
        raise kernel_error("text with device values can only be printed, or given to assert")


def _literal(text: str) -> Text:
    return Text(text.replace("{", "{{").replace("}", "}}"), [])


def _joined(parts: Iterable[Text], separator: str = "") -> Text:
    parts = list(parts)
    pattern = _literal(separator).pattern.join(part.pattern for part in parts)
    return Text(pattern, [value for part in parts for value in part.values])


def has_device_values(value: object, depth: int = 8) -> bool:
    parted = trees.split(value) if depth > 0 else None
    parts = parted[1] if parted is not None else ()
    return isinstance(value, Operand | Text) or any(has_device_values(x, depth - 1) for x in parts)


def _text_of(value: Any, spec: str = "") -> Text:
    if isinstance(value, Text):
        return value
    if isinstance(value, Operand):
        return Text(f"{{:{spec}}}" if spec else "{}", [handle_of(value)])
    parted = trees.split(value)
    if parted is None or not has_device_values(value):
        return _literal(format(value, spec))
    members = _joined((_text_of(part, spec) for part in parted[1]), ", ")
    return _joined([_literal("("), members, _literal(")")])


def formatted(*parts: str | tuple[Any, int, Any]) -> str | Text:
    """An f-string. Each of its fields is a value, a conversion and a format."""
    pieces = []
    for part in parts:
        value, conversion, spec = (part, -1, "") if isinstance(part, str) else part
        if conversion != -1 and not has_device_values(value):
            value = {"r": repr, "s": str, "a": ascii}[chr(conversion)](value)
        pieces.append(_text_of(value, str(spec)))
    whole = _joined(pieces)
    return whole if whole.values else whole.pattern.format()


def print(*values: Any, sep: str | None = " ", end: str | None = "\n", flush: bool = False) -> None:
    """Python's `print`, for each unit that gets here. It writes at the next read or sync."""
    line = _joined(map(_text_of, values), " " if sep is None else sep)
    whole = _joined([line, _literal("\n" if end is None else end)])
    _native.record_text(None, whole.pattern, whole.values)


def device_assert(holds: Any, message: Any = "assertion failed") -> None:
    """What `assert` does with a device value. `python -O` does not remove this."""
    text = _text_of(message)
    _native.record_text(condition(holds), text.pattern, text.values)
