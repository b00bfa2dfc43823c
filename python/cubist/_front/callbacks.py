"""Python functions that the tile layer or a layout calls, perhaps in loops of its own."""

from collections.abc import Callable
from typing import Any

from cubist._front import recording
from cubist._front.state import State
from cubist.errors import kernel_error


def pure(function: Callable[..., Any]) -> Callable[..., Any]:
    from cubist._front.calls import callee

    this = recording.current()
    site = this.next_site(pure)

    def call(*arguments: Any) -> Any:
        with this.inside(site):
            state = State((lambda: function,))
            result = callee(function)(*arguments)
            for name in state.changes():
                raise kernel_error(
                    f"this function is run for many elements, so it cannot assign `{name}`"
                )
            return result

    return call
