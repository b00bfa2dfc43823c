"""What a `for` statement runs on the device."""

from collections.abc import Callable
from typing import Any, NoReturn

from cubist.errors import kernel_error


class OnlyInFor:
    def __iter__(self) -> NoReturn:
        raise kernel_error("only a `for` statement can run a loop on the device")


class Counted(OnlyInFor):
    """A loop over a range. `item` gives the loop's target for each value of the counter."""

    def __init__(
        self,
        start: Any,
        end: Any,
        step: Any,
        item: Callable[[Any], Any] = lambda counter: counter,
        unrolling: int = 0,
    ) -> None:
        self.start, self.end, self.step = start, end, step
        self.item = item
        self.unrolling = unrolling

    def unrolled(self, factor: int) -> "Counted":
        """The same loop with that many copies of its body in each iteration."""
        if not 1 <= factor <= 1024:
            raise kernel_error(f"a loop is unrolled 1 to 1,024 times, not {factor}")
        return Counted(self.start, self.end, self.step, self.item, factor)

    def trips(self) -> "Counted":
        """The same items, with a counter that starts at 0 and goes up by 1."""
        is_known = isinstance(self.start, int) and isinstance(self.step, int)
        if is_known and (self.start, self.step) == (0, 1):
            return self
        count = -((self.start - self.end) // self.step)
        return Counted(0, count, 1, lambda trip: self.item(self.start + trip * self.step))


def range(*bounds: Any) -> Counted:
    """Python's `range`, but always a loop on the device, where that of numbers is unrolled."""
    if not 1 <= len(bounds) <= 3:
        raise TypeError(f"range takes 1 to 3 arguments, not {len(bounds)}")
    start, end, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if isinstance(step, int) and step == 0:
        raise ValueError("the step of a range must not be zero")
    return Counted(start, end, step)


class Pipelined(OnlyInFor):
    """`run` calls its argument with the loop's target, each time that it records the body."""

    def __init__(self, run: Callable[[Callable[[Any], None]], None]) -> None:
        self.run = run
