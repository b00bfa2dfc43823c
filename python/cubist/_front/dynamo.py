"""Keeps `torch.compile` out of Cubist, whose Python it would otherwise trace."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

_disabled: dict[Any, Any] = {}


def untraced(function: F) -> F:
    if "torch._dynamo" not in sys.modules:
        return function
    if function not in _disabled:
        _disabled[function] = sys.modules["torch"].compiler.disable(function)
    return _disabled[function]  # type: ignore[no-any-return]
