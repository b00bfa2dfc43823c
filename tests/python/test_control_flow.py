"""Control flow means in a kernel what it means in Python, which is the reference here."""

import dataclasses
import math

import numpy as np
import pytest
from support import agrees, on_device, refused, run_once

import cubist as cb

SMALL = list(range(-4, 12))


def chain(x):
    if x < 0:
        y = -1
    elif x == 0:
        y = 0.5
    elif x % 2:
        y = x * 3
    else:
        return 100
    return y + 1


def collatz(n):
    steps = 0
    while n > 1:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


def first_factor(n):
    for k in range(2, n):
        if n % k == 0:
            break
    else:
        return -1
    return k if False else n


def nested_jumps(n):
    total = 0
    for i in range(n):
        if i == 2:
            continue
        for j in range(i, -1, -1):
            if j == 3:
                break
            if i + j == 13:
                return -total
            total += j
    return total


def unrolled_jumps(x):
    total = 0
    for k in (3, 1, 4, 1, 5, 9):
        if k == x:
            break
        if k < x - 4:
            continue
        total = total * 2 + k
    return total


def endless(x):
    while True:
        doubled = x * 2
        if abs(doubled) > 20 or doubled == 0:
            break
        x = doubled
    return doubled


def turns_to_the_device(x):
    k = total = 0
    while k < 6:
        k += 1
        if k == x:
            k += 2
        total += k
    else:
        total += 100
    return total


def returns_past_a_continue(x):
    k = 0
    while k < 3:
        k += 1
        if x == 1:
            continue
        return 5
    return 7


def fibonacci(n):
    a, b = 0, 1
    for _ in range(n):
        a, b = b, a + b
    return a


def logic(x):
    return (x > 0 and 10 // x) or (x and 7) or (not x) + (0 < x < 5 != x) + (x in (1, 2)) + 40


def membership(x):
    return (x in range(1, 9, 3)) + 2 * (x not in [0, 5]) + 4 * any(x == k for k in (2, 3))


def containers(x):
    sums = [0, 0.0]
    counts = {"even": 0}
    for k in range(x):
        sums[0] += k
        if k % 2 == 0:
            counts["even"] += 1
            sums = [each + 1 for each in sums]
    return sums[0] + sums[1] + 100 * counts["even"]


@dataclasses.dataclass
class Walker:
    position: int = 0
    turns: int = 0

    def step(self, k):
        if k % 3 == 0:
            self.turns += 1
            return
        self.position += k

    @property
    @cb.function
    def score(self):
        return self.position if self.turns > 1 else -self.position


def objects(x):
    walker = Walker()
    for k in range(x):
        walker.step(k)
    return walker.score


def closures(x):
    count = 0

    def note(k):
        nonlocal count
        if k > 2:
            count += k

    for k in range(x):
        note(k)
    return count


def several_results(x):
    def split(y):
        if y < 0:
            return 0, -y
        return divmod(y, 3)

    high, low = split(x)
    return 10 * high + low


def power(x, n=5):
    return 1 if n == 0 else x * power(x, n - 1)


def iterators(x):
    total = 0
    for k, (a, b) in enumerate(zip(range(x), reversed(range(1, 2 * x, 2)), strict=True), 1):
        total += k * a - b
    return total


def equalities(x):
    found = ((x, 1) == (2, 1)) + 2 * (Walker(x, 0) != Walker(3, 0)) + 4 * ((x, 0) in [(4, 0)])
    return found + 8 * ((x > 0) is True) + 16 * isinstance(x, int) + 32 * min(x, 3 - x, key=abs)


class Scaler:
    def __init__(self):
        self.__factor = 3

    def apply(self, x):
        return x * self.__factor if x > 0 else 0


def private_names(x):
    return Scaler().apply(x)


def walrus(x):
    total = 0
    while (x := x - 2) > 0:
        total += x
    return total


def caught_at_compile_time(x):
    try:
        scale = {"a": 2}["b"]
    except KeyError:
        scale = 3
    try:
        if x > 3:
            return scale
    except BaseException:
        return -1
    return x


@pytest.mark.parametrize(
    "function",
    [
        *(chain, collatz, first_factor, nested_jumps, unrolled_jumps, endless, turns_to_the_device),
        *(fibonacci, logic, membership, containers, objects, closures, several_results, power),
        *(equalities, private_names),
        *(iterators, returns_past_a_continue, walrus, caught_at_compile_time),
    ],
)
def test_a_function_gives_what_python_gives(device, function):
    agrees(function, SMALL, dtype=np.float32)


def test_a_sum_takes_the_type_of_its_terms_but_no_narrow_one(check):
    def total(x):
        result = 0
        for _ in cb.range(300):
            result += x
        return result

    assert on_device(total, np.int32, np.array([200], np.uint8)) == [60000]
    assert on_device(total, np.float64, np.array([1 + 2**-40])) == [300 + 300 * 2**-40]
    assert on_device(total, np.float32, np.array([1000], np.float16)) == [300000]


def test_an_annotation_gives_a_variable_its_type(check):
    def total(x):
        result: cb.F64 = 0.1
        if x > 0:
            result = 0.2
        return result

    assert on_device(total, np.float64, np.array([0, 1], np.int32)).tolist() == [0.1, 0.2]


def test_a_number_that_no_device_path_changes_stays_known(check):
    def pick(x):
        width = 2
        if x > 0:
            width = 2
        return sum([x] * width)

    agrees(pick, SMALL)


def test_the_right_side_of_and_runs_only_when_needed(device):
    @cb.kernel
    def count(counter: cb.Slice[cb.Atomic[cb.I32]]):
        _ = cb.unit_pos() < 5 and counter[0].fetch_add(1) >= 0

    counter = np.zeros(1, np.int32)
    count[cb.Grid(1, 16)](counter)
    assert counter[0] == 5


def test_a_kernel_returns_early_on_every_path(device):
    @cb.kernel
    def mark(out: cb.Slice[cb.I32]):
        i = cb.unit_pos()
        for k in range(3):
            if i == k:
                return
        if i % 2:
            out[i] = 1
            return
        else:
            out[i] = 2
            return

    out = np.zeros(6, np.int32)
    mark[cb.Grid(1, 6)](out)
    assert out.tolist() == [0, 0, 0, 1, 2, 1]


X = np.zeros(2, np.int32)


def test_what_python_would_get_wrong_is_refused_with_its_line(check):
    def appends(x):
        kept = []
        if x[0] > 0:  # here
            kept.append(1)

    with refused(cb.KernelError, "`kept` grows"):
        run_once(appends, X)

    def advances(x):
        items = iter([1, 2])
        if x[0] > 0:  # here
            next(items)

    with refused(cb.KernelError, "`items`"):
        run_once(advances, X)

    def half_assigned(x):
        if x[0] > 0:
            y = 1
        x[1] = y  # here

    with refused(cb.KernelError, "`y` is assigned on only some paths"):
        run_once(half_assigned, X)

    def optional(x):
        best = None
        if x[0] > 0:
            best = 1
        x[1] = best is None  # here

    with refused(cb.KernelError, "`best` would be"):
        run_once(optional, X)

    def chooses_memory(x):
        part = x.data() if x[0] > 0 else cb.local(cb.I32, 2)  # here
        x[1] = part[0]

    with refused(cb.KernelError, "choose an offset"):
        run_once(chooses_memory, X)

    def indexes_a_list(x):
        x[1] = [1, 2][x[0]]  # here

    with refused(cb.KernelError, "cb.constants"):
        run_once(indexes_a_list, X)

    def filters(x):
        x[1] = len([k for k in range(3) if x[0] > k])  # here

    with refused(cb.KernelError, "comprehension"):
        run_once(filters, X)

    def catches_a_refusal(x):
        try:
            x[1] = np.arange(2)[x[0]]  # here
        except Exception:
            x[1] = -1

    with refused(cb.KernelError, "cb.constants"):
        run_once(catches_a_refusal, X)

    def matches(x):
        match x[0]:  # here
            case int():
                x[1] = 1

    with refused(cb.KernelError, "`match`"):
        run_once(matches, X)

    def raises(x):
        if x[0] > 0:  # here
            raise ValueError

    with refused(cb.KernelError, "use `assert`"):
        run_once(raises, X)

    def sets_a_global(x):
        global X  # here
        X = x

    with refused(cb.KernelError, "cannot assign a global"):
        run_once(sets_a_global, X)

    def calls_a_library(x):
        x[1] = math.factorial(x[0])  # here

    with refused(cb.KernelError, "not known at compile time"):
        run_once(calls_a_library, X)

    def diverges(x):
        if cb.unit_pos() == 0:
            cb.sync_cube()  # here

    with refused(cb.KernelError, "sync_cube"):
        cb.kernel(diverges)[cb.Grid(1, 2)](X)


def test_an_exception_has_the_kernels_line_and_leaves_the_device_usable(check):
    def broken(x):
        if x[0] > 0:
            x[1] = {}["missing"]

    with pytest.raises(KeyError) as caught:
        run_once(broken, X)
    assert str(caught.traceback[-1].statement).strip() == 'x[1] = {}["missing"]'
    agrees(collatz, SMALL)


def test_an_exception_cannot_be_caught_across_a_device_branch(check):
    def catches(x):
        try:
            if x[0] > 0:
                x[1] = [][0]
        except IndexError:
            x[1] = 5

    with pytest.raises(IndexError):
        run_once(catches, X)


def steps_to_one(n, most):
    for steps in cb.range(most):
        if n == 1:
            return cb.I32(steps), True
        n = n // 2 if n % 2 == 0 else 3 * n + 1
    return most, False


@cb.kernel
def outlined_twice(x: cb.Slice[cb.I32]):
    steps, _ = cb.outline(steps_to_one, x[0], 200)
    second = x[1]
    most, has_ended = cb.outline(lambda: steps_to_one(second, 200))
    x[0], x[1] = steps, most if has_ended else -1


def test_an_outlined_helper(device):
    x = np.array([27, 0], np.int32)
    outlined_twice[cb.Grid()](x)
    assert x.tolist() == [111, -1]


def test_an_outlined_helper_is_compiled_once():
    code = outlined_twice.compile("browser", 1, np.zeros(2, np.int32)).text
    assert code.count("loop {") == 1
