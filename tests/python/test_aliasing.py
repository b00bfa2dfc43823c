"""A kernel changes objects as Python would, or is refused. It is never silently different."""

import copy
import dataclasses
import enum

import numpy as np
import pytest
from support import agrees, refused, run_once

import cubist as cb

SMALL = list(range(-2, 5))


@dataclasses.dataclass
class Pair:
    a: int
    b: int

    def bump(self):
        self.a += 1


def changes_a_chosen_list(x):
    a, b = [0], [0]
    (a if x > 0 else b)[0] = 5
    return a[0] - b[0]


def changes_the_source_of_a_choice(x):
    left, right = Pair(1, 2), Pair(3, 4)
    chosen = left if x > 0 else right
    left.bump()
    return chosen.a


def changes_what_a_later_trip_has_chosen(x):
    best, other = Pair(0, 0), Pair(5, 5)
    for _ in range(x):
        best.a += 1
        best = other
    return other.a


def changes_what_a_loop_has_passed_along(x):
    first, second, kept = [0], [1], [2]
    k = 0
    while k < x:
        first, second, k = second, kept, k + 1
    first[0] = 7
    return kept[0]


def changes_two_names_of_one_new_object(x):
    a, b = [0], [1]
    if x > 0:
        a = b = [2]
    a[0] += 1
    return b[0]


def changes_before_it_rebinds(x):
    kept = items = [0]
    for _ in range(x):
        items[0] += 1
        items = [0]
    return kept[0]


@pytest.mark.parametrize(
    "function",
    [
        *(changes_a_chosen_list, changes_the_source_of_a_choice, changes_before_it_rebinds),
        changes_what_a_loop_has_passed_along,
        *(changes_what_a_later_trip_has_chosen, changes_two_names_of_one_new_object),
    ],
)
def test_a_change_through_a_second_name_is_refused(check, function):
    with refused(cb.KernelError, "test_aliasing.py:", "second name"):
        agrees(function, SMALL)


def swaps_and_changes(x):
    a, b = [1], [2]
    for k in range(x):
        a[0] += k
        if k != 1:
            a, b = b, a
    b[0] *= 10
    return a[0] + b[0]


def chooses_copies(x):
    left, right = Pair(1, 2), Pair(3, 4)
    chosen = copy.copy(left if x > 0 else right)
    chosen.bump()
    return chosen.a + 10 * left.a


def changes_what_no_one_else_reads_again(x):
    best = Pair(9, 0)
    for k in (3, 1, 2):
        candidate = Pair(abs(x - k), k)
        if candidate.a < best.a:
            best = candidate
        best.b += 10
    return best.b


def shares_one_object(x):
    first = second = Pair(0, 0)
    if x > 0:
        first.bump()
    return second.a


@pytest.mark.parametrize(
    "function",
    [swaps_and_changes, changes_what_no_one_else_reads_again, chooses_copies, shares_one_object],
)
def test_a_change_that_no_second_name_can_miss(check, function):
    agrees(function, SMALL)


def test_is_asks_the_device_or_is_refused(check):
    class Side(enum.IntEnum):
        LEFT = 1
        RIGHT = 2

    agrees(lambda x: (Side.LEFT if x > 0 else Side.RIGHT) is Side.LEFT, SMALL)

    def chooses(x):
        left, right = Pair(1, 2), Pair(1, 2)
        return (left if x > 0 else right) is left  # here

    with refused(cb.KernelError, "depends on the device"):
        agrees(chooses, SMALL)


class Settings:
    count = 0


def test_a_kernel_changes_nothing_outside_itself(check):
    log, total, x = [0], 0, np.zeros(1, np.int32)

    def sets_an_item(x):
        log[0] += 1  # here

    with refused(cb.KernelError, "from outside the kernel"):
        run_once(sets_an_item, x)

    def appends(items: cb.Comptime):
        items.append(1)  # here

    with refused(cb.KernelError, "from outside the kernel"):
        run_once(appends, log)

    def sets_a_class(x):
        if x[0] > 0:
            Settings.count = 5  # here

    with refused(cb.KernelError, "cannot assign"):
        run_once(sets_a_class, x)

    def sets_a_variable(x):
        nonlocal total
        total = x[0]

    with pytest.raises(cb.KernelError, match="cannot assign `total`"):
        run_once(sets_a_variable, x)
    assert (log, total, Settings.count) == ([0], 0, 0)


def test_a_change_to_a_copy_of_an_element_is_refused(check):
    @cb.struct
    class Counter:
        value: cb.I32

        def bump(self):
            self.value += 1

    def by_a_method(counters: cb.Slice[Counter]):
        counters[0].bump()

    def in_a_loop(counters: cb.Slice[Counter]):
        for counter in counters:
            counter.value = 7

    def by_a_helper(counters: cb.Slice[Counter]):
        Counter.bump(counters[0])

    for function in (by_a_method, in_a_loop, by_a_helper):
        with refused(cb.KernelError, "a copy of an element"):
            run_once(function, np.zeros(1, np.int32))


def test_an_operation_that_changes_no_value_still_gives_a_new_tile(check):
    @cb.kernel
    def copies(out: cb.Tensor[cb.F32], tiling: cb.Comptime):
        with cb.TileScope(tiling):
            ones = cb.full((8, 8), 1, cb.F32)
            for other in (cb.F32(ones), ones**1, +ones):
                other += 10
            cb.store(out, (0, 0), ones)

    tiling, out = cb.tilings(check, cb.F32)[-1], np.zeros((8, 8), np.float32)
    copies[tiling.grid(1)](out, tiling)
    assert (out == 1).all()
