"""Python's operators and math, against Python."""

import itertools
import math

import numpy as np
import pytest
from support import agrees, on_device, refused, run_once

import cubist as cb

A, B = zip(
    *itertools.product([-(2**31) + 1, -7, -4, -1, 0, 5, 2**31 - 1], [-3, -1, 2, 7]), strict=True
)


def test_division_and_remainder_of_integers_round_down(device):
    agrees(lambda a, b: a // b, A, B)
    agrees(lambda a, b: a % b, A, B)
    agrees(lambda a: a // 4 + a % 8 + a // -3 + a % -4, A)
    agrees(lambda a, b: a / b, A, B, dtype=np.float32, rtol=1e-6)


def test_division_and_remainder_of_floats_round_down(device):
    a, b = zip(*itertools.product([-7.5, -0.25, 0.0, 1.0, 6.0], [-2.0, 0.1, 3.0]), strict=True)
    agrees(lambda x, y: x // y, a, b, dtype=np.float32)
    agrees(lambda x, y: x % y, a, b, dtype=np.float32, rtol=1e-6)


def test_a_position_may_go_below_zero(device):
    @cb.kernel
    def neighbours(out: cb.Tensor[cb.I32], n: cb.I32):
        i = cb.unit_pos()
        results = (i - 1 >= 0, (i - 1) % n, (i + -3) // 2, max(i - 2, 0), -i, i < n - 9, abs(i - 3))
        for k, result in enumerate(results):
            out[i, k] = result

    out = np.zeros((5, 7), np.int32)
    neighbours[cb.Grid(1, 5)](out, 5)
    assert out.tolist() == [
        [i >= 1, (i - 1) % 5, (i - 3) // 2, max(i - 2, 0), -i, 0, abs(i - 3)] for i in range(5)
    ]


def test_signed_and_unsigned_compare_by_value(device):
    signed = np.array([-1, -1, 0, 5, 2**31 - 1], np.int32)
    unsigned = np.array([2**32 - 1, 0, 0, 4, 2**31], np.uint32)
    agrees(lambda a, b: (a < b) + 2 * (a == b) + 4 * (b <= a) + 8 * (b != a), signed, unsigned)


@pytest.mark.parametrize(
    ("a", "b", "result"),
    [
        *((cb.F16, cb.F32, cb.F32), (cb.F16, cb.BF16, cb.F32), (cb.E4M3, cb.F16, cb.F16)),
        *((cb.I32, cb.F16, cb.F32), (cb.U8, cb.I8, cb.I32), (cb.U8, cb.U32, cb.U32)),
        *((cb.U32, cb.I64, cb.I64), (cb.Index, cb.U32, cb.Index), (cb.Index, cb.I8, cb.I32)),
        *((cb.Bool, cb.Bool, cb.I32), (cb.F64, cb.I64, cb.F64), (cb.F16, float, cb.F32)),
    ],
)
def test_types_meet_in_one_that_holds_both(check, a, b, result):
    def add(x):
        return (cb.cast(a, x) + cb.cast(b, x)).type() is result

    assert on_device(add, bool, np.ones(1, np.int32))


def test_arithmetic_on_bytes_does_not_wrap(device):
    def mix(a, b):
        total = 0
        for k in range(a % 32):
            total += k * k
        return (
            (77 * a + 150 * b >> 8) + (int(a) - b) ** 2 + (a << 16 | b) + (1 << b % 20) + total - a
        )

    agrees(mix, *np.array([[0, 31, 255], [255, 200, 255]], np.uint8))


def test_sums_of_halves_have_32_bits(check):
    def unrolled(x):
        total = 0
        for _ in range(3):
            total += x
        return total + sum([x] * 3)

    agrees(unrolled, np.array([30000], np.float16), dtype=np.float32)


def test_floats_are_doubles_in_a_kernel_that_is_given_one(check):
    @cb.kernel
    def compute(x: cb.Slice[cb.Float], factor: float, other):
        step = 0.1 if x[0] > 0 else 0.3
        x[0] = x[0] * factor + other + step + 1 / (len(x) + 2)

    x = np.ones(1)
    compute[cb.Grid()](x, 0.7, 0.9)
    assert x[0] == pytest.approx(0.7 + 0.9 + 0.1 + 1 / 3, rel=1e-15)


def test_powers(device):
    agrees(lambda a: a**0 + a**1 + a**5 + pow(a, 2), [-3, 0, 2, 7])
    agrees(lambda x: x**2 + x**0.5 + 2**x + x**-1, [0.5, 2.0, 3.0], dtype=np.float32, rtol=1e-6)


def test_builtins_and_math(device):
    def rounding(x):
        return int(x) + 10 * round(x) + 100 * math.floor(x) + 1000 * math.ceil(x) + bool(x)

    agrees(rounding, [-2.5, -0.5, 0.0, 0.5, 1.5, 2.7])

    def functions(x):
        return math.sin(x) + math.log(x, 2) + math.hypot(x, 1, 2) + np.arctan(x) + max(x, 1, 2)

    agrees(functions, [0.5, 2.0, 3.0], dtype=np.float32, rtol=1e-5)


def test_bits(check):
    x = np.array([0, 1, 6, 2**31], np.uint32)
    assert on_device(cb.popcount, np.uint32, x).tolist() == [0, 1, 2, 1]
    assert on_device(cb.bit_ceil, np.uint32, x).tolist() == [1, 1, 8, 2**31]
    agrees(lambda a: (a >> 1) ^ (a << 1 & 0xFF) | 8, x, dtype=np.uint32)
    one = on_device(lambda a: cb.bit_cast(cb.U32, a), np.uint32, np.ones(1, np.float32))
    assert one == [0x3F800000]


def test_a_long_shift_leaves_only_the_sign(device):
    a, counts = zip(*itertools.product([-7, 4], [1, 31, 32, 70]), strict=True)
    agrees(lambda a, count: (a >> count) + (a >> 32) + ((a > 0) << 2), a, counts)
    shifted = on_device(lambda count: cb.U32(3) << count, np.uint32, np.array([31, 32], np.int32))
    assert shifted.tolist() == [2**31, 0]


def test_numbers_beyond_a_type_compare_and_convert_by_value(check):
    agrees(lambda a: (a < 256) + 2 * (a > -1) + 4 * (a == 300), np.array([0, 255], np.uint8))
    agrees(math.floor, np.array([3e9, -0.5]), dtype=np.int64)
    agrees(lambda x: np.where(x > 0, np.abs(x), np.float32(x) * 2), [-1.5, 2.0], dtype=np.float32)


def test_vectors(device):
    @cb.kernel
    def shuffle(x: cb.Slice[cb.Vec[cb.F32, 4]], sums: cb.Slice[cb.F32]):
        i = cb.unit_pos()
        v = x[i]
        before = v + 0
        if v.x > 1:
            v[3] = -1
        x[i] = cb.select(v > 4, v * 2, v)
        x[i].y += 100
        sums[i] = cb.dot(before, cb.Vec[cb.F32, 4](1, 0, 0, 1)) + any(v < 0)

    x, sums = np.arange(8, dtype=np.float32), np.zeros(2, np.float32)
    shuffle[cb.Grid(1, 2)](x, sums)
    assert x.tolist() == [0, 101, 2, 3, 4, 110, 12, -1]
    assert sums.tolist() == [3, 12]


def test_strict_math_does_not_fuse(check):
    def residue(x):
        with cb.StrictMath():
            return x * x - 1

    assert on_device(residue, np.float32, np.array([1 + 2**-12], np.float32)) == [2**-11]


def test_mistakes_name_their_line_and_fix(check):
    x = np.zeros(2, np.int32)

    def mixes(x):
        x[0] = x[0] + cb.U32(1)  # here

    with refused(cb.KernelError, "I32 and U32 do not mix"):
        run_once(mixes, x)

    def halves(x):
        x[0] = x[0] / 2  # here

    with refused(cb.KernelError, "divide with //"):
        run_once(halves, x)

    def from_the_end(x):
        x[-1] = 1  # here

    with refused(cb.KernelError, "x.size() - 1"):
        run_once(from_the_end, x)

    def too_large(x):
        x[0] = cb.U32(1) + 2**40  # here

    with refused(cb.KernelError, "does not fit U32"):
        run_once(too_large, x)


def test_floats_come_apart_as_in_python(device):
    x, steps = [-6.5, -0.3, 1.0, 1000.25], [3, -2, 0, 5]
    agrees(lambda x: math.frexp(x)[0] + 10 * math.frexp(x)[1], x, dtype=np.float32)
    agrees(lambda x, n: math.ldexp(math.modf(x)[0], n) - math.modf(x)[1], x, steps, dtype="f4")


def test_the_other_functions_of_cmath(check):
    x = np.array([0, 1e-40, -2.5, np.inf, np.nan], np.float32)
    classes = [cb.FP_ZERO, cb.FP_SUBNORMAL, cb.FP_NORMAL, cb.FP_INFINITE, cb.FP_NAN]
    assert on_device(cb.fpclassify, np.int32, x).tolist() == classes
    assert on_device(cb.isnormal, bool, x).tolist() == [False, False, True, False, False]
    assert on_device(cb.ilogb, np.int32, x[1:3]).tolist() == [-133, 1]
    assert on_device(lambda x: 10 * cb.lround(x) + cb.lrint(x), np.int64, x[2:3]) == -32
    np.testing.assert_array_equal(
        on_device(lambda x: np.nextafter(x, 1), "f4", x), np.nextafter(x, 1)
    )
    for vector in (cb.Vec[cb.F32, 2], cb.Vec[cb.F32, 3]):

        def mixed(x, vector=vector):
            return cb.lerp(vector(x), 1.5, 0.25).y + cb.frexp(cb.scalbn(vector(x), 2))[1].x

        assert on_device(mixed, np.float32, x[2:3]) == -1.5 + 4
    assert on_device(lambda x: cb.hypot(2, 3, x), "f4", np.float32([6])) == pytest.approx(7)
    assert (
        on_device(lambda x: cb.distance(cb.Vec(x, 1), cb.Vec(0.0, 5)), "f4", np.float32([3])) == 5
    )


@pytest.mark.parametrize("real", ["f4", "f8"])
def test_complex_powers_and_polar_form(check, real):
    def turned(x):
        z = cb.conj(cb.polar(x, 0.5)) ** (1.5 + 1j)
        return cb.norm(z) + cb.arg(z)

    z = (2 * np.exp(-0.5j)) ** (1.5 + 1j)
    result = on_device(turned, real, np.array([2], real))
    np.testing.assert_allclose(result, abs(z) ** 2 + np.angle(z), rtol=20 * np.finfo(real).eps)


def test_numpys_functions_mean_what_they_do_in_numpy(check):
    agrees(lambda a, b: np.mod(a, b), [5.0, -1.0, 5.5], [3.0, 3.0, -2.0], dtype=np.float32)
    agrees(lambda a, b: np.remainder(a, b) + 10 * np.floor_divide(a, b), [5, -1], [3, 3])
    agrees(lambda x: np.power(x, 2), [4097])
    agrees(lambda x: np.round(x, 1) + np.square(x), [2.56], dtype=np.float32, rtol=1e-6)
    with refused(cb.KernelError, "NumPy's sign", "no twin"):
        on_device(lambda x: np.sign(x), np.float32, np.float32([1]))  # here


def test_integers_round_exactly(check):
    x = [2**24 + 1, 2**30 + 21, 15, 25, -15, -26]
    agrees(lambda x: round(x, 2), x)
    agrees(lambda x: round(x, -1), x)
    agrees(lambda x: cb.cdiv(x, 4), [2**31 - 1, 0, -5])
    assert [cb.cdiv(x, 4) for x in (2**31 - 1, 0, -5, np.uint8(255))] == [2**29, 0, -1, 64]
