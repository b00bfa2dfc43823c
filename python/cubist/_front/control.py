"""Branches, loops and jumps. Rewritten code calls these, with each body as a function."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NoReturn

from cubist import _native
from cubist._front import recording
from cubist._front.joins import Join
from cubist._front.recording import Site
from cubist._front.state import State
from cubist._lang import promotion
from cubist._lang.loops import Counted, Pipelined
from cubist._lang.memory import Memory
from cubist._lang.operators import raw_of, wrap
from cubist._lang.values import load, truth
from cubist._native import Handle, Op
from cubist.errors import kernel_error

Body = Callable[..., Any]


class Exit:
    """Where a `break`, a `continue` or a `return` goes."""

    def __init__(self, on_device: Callable[[Any], None]) -> None:
        self._on_device = on_device
        self._pipelines = recording.current().pipelines
        self.uses_on_device = 0

    def take_on_device(self, result: Any) -> None:
        if self._pipelines != recording.current().pipelines:
            raise kernel_error("a pipelined loop cannot be left early: give it fewer steps")
        self.uses_on_device += 1
        self._on_device(result)


class Jump(BaseException):
    """Ends Python's run of a path. If it leaves a device block, it is recorded there."""

    def __init__(self, target: Exit, result: Any = None) -> None:
        self.target = target
        self.result = result


class Unreachable(BaseException):
    """Every path to here has jumped."""


def _record_block(owner: Handle, block: int, body: Callable[[int], None]) -> bool:
    """Gives whether the body reaches its end. It gets the block's frame."""
    frame = _native.enter_body(owner, block)
    this = recording.current()
    this.blocks += 1
    reaches_end = False
    try:
        try:
            body(frame)
            reaches_end = True
        except Jump as jump:
            jump.target.take_on_device(jump.result)
        except Unreachable:
            pass
    except Exception as error:
        this.failure = error
        raise
    this.blocks -= 1
    _native.leave_body(frame)
    return reaches_end


def _joining(join: Join, jump: Callable[[int], None], frame: int) -> Exit:
    def take(result: Any) -> None:
        join.arrive(result)
        jump(frame)

    return Exit(take)


def _finish(join: Join) -> Any:
    if join.paths == 0:
        raise Unreachable
    return join.finish()


@contextlib.contextmanager
def _pushed(stack: list[Any], item: Any) -> Iterator[None]:
    stack.append(item)
    try:
        yield
    finally:
        stack.pop()


def branch(test: Any, then: Body, otherwise: Body | None = None) -> Any:
    holds = truth(test)
    if isinstance(holds, bool):
        return then() if holds else otherwise and otherwise()
    this = recording.current()
    site, state = this.next_site(id(then.__code__)), State((then, otherwise))
    join = Join(site, "arms", state)
    owner = _native.record_branch(holds)
    with this.inside(site):
        reaches_end = _record_block(owner, 0, lambda frame: join.arrive(then()))
        state.restore()
        if not reaches_end:
            # What follows is the other arm, so its values need no variables.
            _record_block(owner, 1, lambda frame: None)
            return otherwise and otherwise()
        _record_block(owner, 1, lambda frame: join.arrive(otherwise and otherwise()))
    return join.finish()


def tested(value: Any) -> Any:
    holds = truth(value)
    return holds if isinstance(holds, bool) else wrap(holds)


def not_(value: Any) -> Any:
    holds = truth(value)
    return not holds if isinstance(holds, bool) else wrap(_native.apply(Op.bit_not, (holds,)))


def _deciding(left: Any, answer: bool) -> Any:
    """A constant tells the compiler more than the Bool that is known to equal it."""
    return answer if type(left).__name__ == "Bool" else left


def and_(left: Any, right: Body) -> Any:
    return branch(left, right, lambda: _deciding(left, False))


def or_(left: Any, right: Body) -> Any:
    return branch(left, lambda: _deciding(left, True), right)


def _leavable(
    site: Site, name: str, state: Callable[[], State], body: Callable[[Exit], Any]
) -> Any:
    """Runs code that has an exit. It gets a scope only if a device condition takes that exit."""
    if name in site.needs:
        join = Join(site, name, state())

        def in_scope(frame: int) -> None:
            target = _joining(join, _native.break_out, frame)
            target.take_on_device(body(target))

        _record_block(_native.record_scope(), 0, in_scope)
        return _finish(join)

    stand_ins: list[Join] = []

    def ask_for_scope(result: Any) -> None:
        site.needs.add(name)
        recording.current().is_stale = True
        # The rest of this pass still needs a result of the right type.
        stand_ins[:] = stand_ins or [Join(site, name, State(()))]
        stand_ins[0].arrive(result)

    target = Exit(ask_for_scope)
    try:
        result = body(target)
    except Jump as jump:
        if jump.target is not target:
            raise
        result = jump.result
    except Unreachable:
        if not stand_ins:
            raise
        return stand_ins[0].finish()
    if not stand_ins:
        return result
    stand_ins[0].arrive(result)
    return stand_ins[0].finish()


def function(body: Body, own_names: Collection[str]) -> Any:
    this = recording.current()
    site = this.next_site(id(body.__code__))

    def run(target: Exit) -> Any:
        with this.inside(site), _pushed(this.functions, target):
            return body()

    return _leavable(site, "return", lambda: State((body,), own_names), run)


def outlined(body: Body) -> Any:
    this = recording.current()
    site = this.next_site(outlined)
    join = Join(site, "return", State((body,)))

    def in_scope(frame: int) -> None:
        with this.inside(site):
            _joining(join, _native.break_out, frame).take_on_device(body())

    _record_block(_native.record_scope(is_outlined=True), 0, in_scope)
    return _finish(join)


def kernel_body(body: Body, own_names: Collection[str]) -> Any:
    def leave(result: Any) -> None:
        if result is not None:
            raise kernel_error("a kernel returns nothing: write its results to an array")
        _native.return_from_kernel()

    with _pushed(recording.current().functions, Exit(leave)), contextlib.suppress(Unreachable):
        try:
            return body()
        except Jump as jump:
            return jump.result
    return None


def return_(result: Any = None) -> NoReturn:
    raise Jump(recording.current().functions[-1], result)


def break_() -> NoReturn:
    raise Jump(recording.current().loops[-1][0])


def continue_() -> NoReturn:
    raise Jump(recording.current().loops[-1][1])


def for_(iterable: Any, body: Body) -> None:
    this = recording.current()
    site = this.next_site(id(body.__code__))
    with this.inside(site):
        if isinstance(iterable, Memory | Counted):
            _counted_loop(
                site, iterable.elements() if isinstance(iterable, Memory) else iterable, body
            )
        elif isinstance(iterable, Pipelined):
            _pipelined_loop(site, iterable, body)
        else:
            _leavable(
                site, "break", lambda: State((body,)), lambda out: _unroll(iterable, body, out)
            )


def _unroll(items: Iterable[Any], body: Body, out: Exit) -> None:
    this = recording.current()
    for item in items:

        def trip(onward: Exit, item: Any = item) -> None:
            with _pushed(this.loops, (out, onward)):
                body(item)

        _leavable(this.next_site(None), "continue", lambda: State((body,)), trip)


def _record_trip(join: Join, leaving: Join, frame: int, body: Callable[[], None]) -> None:
    out = _joining(leaving, _native.break_out, frame)
    onward = _joining(join, _native.continue_loop, frame)
    join.start_trip()
    with _pushed(recording.current().loops, (out, onward)):
        body()
    onward.take_on_device(None)


def _counted_loop(site: Site, loop: Counted, body: Body) -> None:
    bounds: list[Any] = [raw_of(each) for each in (loop.start, loop.end, loop.step)]
    if promotion.joined_element(bounds) in promotion.FLOATS:
        raise kernel_error("the bounds of a range are integers: divide with //, or use int(x)")
    if any(isinstance(each, Handle) for each in bounds):
        bounds = list(map(promotion.promoted, promotion.unified(bounds, _native.Element.I32)))
    elif min(bounds) < 0:
        bounds[0] = promotion.on_device(bounds[0], promotion.element_for(bounds))
    join = Join(site, "trips", State((body,)), is_loop=True)
    join.arrive()
    owner = _native.record_counted_loop(bounds[0], bounds[1], bounds[2], loop.unrolling)

    def trip(frame: int) -> None:
        _record_trip(join, join, frame, lambda: body(loop.item(load(owner))))

    _record_block(owner, 0, trip)
    join.finish()


def _pipelined_loop(site: Site, loop: Pipelined, body: Body) -> None:
    this = recording.current()
    state = State((body,))
    join = Join(site, "trips", state, is_loop=True)
    join.arrive()
    out = Exit(lambda result: None)

    def record_step(item: Any) -> None:
        def step(frame: int) -> None:
            onward = _joining(join, _native.break_out, frame)
            join.start_trip()
            with this.inside(site), _pushed(this.loops, (out, onward)):
                body(item)
            onward.take_on_device(None)

        _record_block(_native.record_scope(), 0, step)
        state.restore()

    this.pipelines += 1
    loop.run(record_step)
    this.pipelines -= 1
    # In some of its runs, the tracer skips the body.
    if join.paths > 1:
        join.finish()
    else:
        join.start_trip()


def while_(test: Body, body: Body) -> None:
    this = recording.current()
    site = this.next_site(id(body.__code__))
    if "loop" not in site.needs:
        with this.inside(site):
            if _try_on_host(test, body):
                return
        site.needs.add("loop")
        site.inner.clear()
        this.is_stale = True
    state = State((test, body))
    join, leaving = Join(site, "trips", state, is_loop=True), Join(site, "break", state)
    join.arrive()

    def trip() -> None:
        branch(not_(test()), break_)
        body()

    with this.inside(site):
        owner = _native.record_endless_loop()
        _record_block(owner, 0, lambda frame: _record_trip(join, leaving, frame, trip))
    join.finish()
    _finish(leaving)


def _try_on_host(test: Body, body: Body) -> bool:
    """False as soon as the device has a say in when the loop ends."""
    this = recording.current()
    exits = [Exit(lambda result: None), Exit(lambda result: None), *this.functions[-1:]]
    uses = [each.uses_on_device for each in exits]
    while (holds := truth(test())) is True:
        jump = None
        try:
            with _pushed(this.loops, exits):
                body()
        except Jump as taken:
            jump = taken.with_traceback(None)  # which would keep tiles alive
        except Unreachable:
            return False
        if uses != [each.uses_on_device for each in exits]:
            return False
        if jump is not None and jump.target is exits[0]:
            return True
        if jump is not None and jump.target is not exits[1]:
            raise Jump(jump.target, jump.result)
    return holds is False
