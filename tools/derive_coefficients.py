"""Derives the constants of the math library. It needs mpmath.

python3 tools/derive_coefficients.py | clang-format-22 > src/polyfill/coefficients.hpp
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mpmath import mp

mp.prec = 320

Real = Any  # mpmath has no type annotations
Function = Callable[[Real], Real]

NODES = 240
REWEIGHTINGS = 24


@dataclass(frozen=True)
class Format:
    """F32 or F64."""

    index: int
    word_bits: int
    digits: int
    max_exponent: int


FORMATS = (Format(0, 32, 24, 127), Format(1, 64, 53, 1023))


@dataclass(frozen=True)
class Fit:
    """A polynomial to find. Pairs hold what applies to F32 and to F64."""

    name: str
    comment: str
    function: Function
    weight: Function  # turns the polynomial's error into the relative error of the routine
    start: Real
    ends: tuple[Real, Real]
    terms: tuple[int, int]


def rounded(value: Real, digits: int) -> Real:
    """The nearest number of so many binary digits."""
    with mp.workprec(digits):
        return +value


def evaluate(coefficients: list[Real], x: Real) -> Real:
    """The polynomial whose constant term comes first."""
    return mp.polyval(coefficients[::-1], x)


def minimax(fit: Fit, form: Format) -> tuple[list[Real], Real]:
    """The coefficients, and their largest weighted error in units of the last place.

    Lawson's reweighting drives a least-squares fit towards the minimax one. The coefficients are
    then rounded from the first on, so that the later ones make up for the earlier roundings.
    """
    terms, end = fit.terms[form.index], fit.ends[form.index]
    xs = [
        fit.start + (end - fit.start) * (1 - mp.cospi(mp.mpf(2 * k + 1) / (2 * NODES))) / 2
        for k in range(NODES)
    ]
    ys = [fit.function(x) for x in xs]
    weights = [abs(fit.weight(x)) for x in xs]
    powers = [[x**k for x in xs] for k in range(2 * terms)]
    emphasis = [mp.one] * NODES

    def least_squares(fixed: list[Real]) -> list[Real]:
        mass = [e * w**2 for e, w in zip(emphasis, weights, strict=True)]
        rest = [m * (y - evaluate(fixed, x)) for m, x, y in zip(mass, xs, ys, strict=True)]
        moments = [mp.fdot(mass, row) for row in powers]
        free = range(len(fixed), terms)
        matrix = [[moments[i + j] for j in free] for i in free]
        return fixed + list(mp.lu_solve(matrix, [mp.fdot(rest, powers[i]) for i in free]))

    def errors(coefficients: list[Real]) -> list[Real]:
        samples = zip(weights, xs, ys, strict=True)
        return [w * abs(evaluate(coefficients, x) - y) for w, x, y in samples]

    for _ in range(REWEIGHTINGS):
        misses = errors(least_squares([]))
        largest = max(misses)
        emphasis = [e * (miss / largest + 0.1) for e, miss in zip(emphasis, misses, strict=True)]
    result: list[Real] = []
    for k in range(terms):
        result.append(rounded(least_squares(result)[k], form.digits))
    return result, mp.ldexp(max(errors(result)), form.digits)


def series_tail(
    name: str, comment: str, function: Function, end: Real, terms: tuple[int, int]
) -> Fit:
    """P for an odd function, as x + x^3 P(x^2) up to `end`."""
    return Fit(
        name,
        comment,
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        0,
        (end**2, end**2),
        terms,
    )


def even_tail(
    name: str, comment: str, function: Function, end: Real, terms: tuple[int, int]
) -> Fit:
    """P for an even function, as 1 + x^2 P(x^2) up to `end`."""
    return Fit(
        name,
        comment,
        lambda z: (function(mp.sqrt(z)) - 1) / z,
        lambda z: z / function(mp.sqrt(z)),
        0,
        (end**2, end**2),
        terms,
    )


def scaled_erfc(u: Real) -> Real:
    """(1 + 2x) exp(x^2) erfc(x), for u = x / (x + 3)."""
    x = 3 * u / (1 - u)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


def stirling_rest(x: Real) -> Real:
    """What the leading terms of Stirling's formula leave of log(gamma(x))."""
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


# Reductions round their quotients, so their remainders run a little over.
EXP_END = mp.log(2) / 2 * 1.002
TRIG_END = mp.pi / 4 * 1.01
ROOT_2 = mp.sqrt(2)
ATANH_END = (ROOT_2 - 1) / (ROOT_2 + 1)
ERF_ROOT = 8

FITS = (
    Fit(
        "exp_tail",
        "exp(r) = 1 + r + r^2 P(r), for |r| <= log(2) / 2",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.expm1(r),
        -EXP_END,
        (EXP_END, EXP_END),
        (5, 10),
    ),
    Fit(
        "exp2_tail",
        "exp2(r) = 1 + r P(r), for |r| <= 1/2",
        lambda r: (2**r - 1) / r,
        lambda r: r / 2**r,
        -0.5,
        (0.5, 0.5),
        (6, 11),
    ),
    series_tail("sinh_tail", "sinh(r) = r + r^3 P(r^2)", mp.sinh, EXP_END, (3, 5)),
    even_tail("cosh_tail", "cosh(r) = 1 + r^2 P(r^2)", mp.cosh, EXP_END, (3, 5)),
    Fit(
        "log_tail",
        "log(1 + f) = f + f^2 P(f), for 1 + f within a factor of sqrt(2) of 1",
        lambda f: (mp.log1p(f) - f) / f**2,
        lambda f: f**2 / mp.log1p(f),
        1 / ROOT_2 - 1,
        (ROOT_2 - 1, ROOT_2 - 1),
        (8, 20),
    ),
    Fit(
        "atanh_tail",
        "atanh(s) = s + s^3 / 3 + s^5 P(s^2), for |s| <= 0.172",
        lambda z: (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1 - z / 3) / z**2,
        lambda z: z**2,
        0,
        (ATANH_END**2, ATANH_END**2),
        (3, 7),
    ),
    series_tail("sin_tail", "sin(r) = r + r^3 P(r^2), for |r| <= pi/4", mp.sin, TRIG_END, (3, 6)),
    even_tail("cos_tail", "cos(r) = 1 + r^2 P(r^2), for |r| <= pi/4", mp.cos, TRIG_END, (4, 7)),
    series_tail(
        "sinpi_tail",
        "sin(pi d) / pi = d + d^3 P(d^2), for |d| <= 1/2",
        lambda d: mp.sinpi(d) / mp.pi,
        0.5,
        (4, 8),
    ),
    series_tail("asin_tail", "asin(s) = s + s^3 P(s^2), for |s| <= 1/2", mp.asin, 0.5, (5, 12)),
    series_tail("atan_tail", "atan(q) = q + q^3 P(q^2), for |q| <= 1", mp.atan, 1, (8, 20)),
    Fit(
        "inverse_cbrt",
        "m^(-1/3) = P(m) roughly, for m within a factor of sqrt(2) of 1",
        lambda m: 1 / mp.cbrt(m),
        mp.cbrt,
        1 / ROOT_2,
        (ROOT_2, ROOT_2),
        (5, 6),
    ),
    Fit(
        "erfc_root",
        "erfc(x) = (1 - w / 8)^8, for w = x + x P(x), until erf(x) rounds to 1",
        lambda x: ERF_ROOT * (1 - mp.root(mp.erfc(x), ERF_ROOT)) / x - 1,
        lambda x: x * mp.root(mp.erfc(x), ERF_ROOT) ** (ERF_ROOT - 1) / mp.erf(x),
        0,
        (4, 6),
        (8, 25),
    ),
    Fit(
        "scaled_erfc",
        "(1 + 2x) exp(x^2) erfc(x) = 1 + u P(u - 1/2), for u = x / (x + 3)",
        lambda v: (scaled_erfc(v + 0.5) - 1) / (v + 0.5),
        lambda v: (v + 0.5) / scaled_erfc(v + 0.5),
        -0.5,
        (0.275, 0.402),
        (10, 23),
    ),
    Fit(
        "stirling_tail",
        "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x, for x >= 6",
        lambda z: stirling_rest(1 / mp.sqrt(z)) / mp.sqrt(z),
        mp.sqrt,
        0,
        (mp.one / 36, mp.one / 36),
        (3, 7),
    ),
    Fit(
        "lgamma_near_zeros",
        "lgamma(x) = (x - 1)(x - 2) P(x - 3/2), for x from 3/4 to 5/2",
        lambda t: mp.loggamma(t + 1.5) / (t * t - 0.25),
        lambda t: (t * t - 0.25) / mp.loggamma(t + 1.5),
        -0.75,
        (1, 1),
        (14, 31),
    ),
)

# A name, a comment, the value, how many parts, and how many low bits of the first stay zero.
SPLITS = (
    ("half_pi", "pi / 2", mp.pi / 2, 3, (0, 0)),
    (
        "ln2",
        "log(2); the first part times any exponent is exact",
        mp.log(2),
        2,
        (9, 12),
    ),
    ("log10_of_2", "log10(2)", mp.log10(2), 2, (0, 0)),
    ("one_third", "1 / 3", mp.one / 3, 2, (0, 0)),
    (
        "stirling_constant",
        "(log(2 pi) - 1) / 2",
        (mp.log(2 * mp.pi) - 1) / 2,
        2,
        (0, 0),
    ),
)


def split(value: Real, count: int, digits: int, spare_bits: int) -> list[Real]:
    """Numbers of the format whose sum is the value."""
    parts = [rounded(value, digits - spare_bits)]
    while len(parts) < count:
        parts.append(rounded(value - sum(parts), digits))
    return parts


def two_over_pi(form: Format) -> list[str]:
    """A word of zeros, then enough of the fraction for a window of four words at any exponent."""
    count = (form.max_exponent - form.digits) // form.word_bits + 5
    with mp.workprec(2000):
        words = [int(mp.ldexp(2 / mp.pi, k * form.word_bits)) for k in range(count)]
    return [f"0x{word % 2**form.word_bits:0{form.word_bits // 4}X}" for word in words]


def literals(numbers: list[Real]) -> list[str]:
    """Hexadecimal C++ literals, which are exact."""
    halves = [float(number).hex().split("p") for number in numbers]
    return [f"{digits.rstrip('0').rstrip('.')}p{exponent}" for digits, exponent in halves]


def print_table(name: str, element: str, rows: list[list[str]]) -> None:
    """Prints a definition with a row for each format."""
    body = ", ".join("{" + ", ".join(row) + "}" for row in rows)
    print(f"inline constexpr Table<{element}> {name}{{{body}}};\n")


def main() -> None:
    """Prints the header."""
    print("#pragma once\n\n// Written by tools/derive_coefficients.py.\n")
    print('#include <cstdint>\n\n#include "polyfill/lanes.hpp"\n')
    print("namespace cubist::polyfill::tables {\n")
    for fit in FITS:
        results = [minimax(fit, form) for form in FORMATS]
        misses = " and ".join(f"{float(error):.2g}" for _, error in results)
        print(f"/// {fit.comment}.\n/// Off by {misses} ULP.")
        print_table(fit.name, "double", [literals(numbers) for numbers, _ in results])
    for name, comment, value, count, spare in SPLITS:
        print(f"/// The parts of {comment}.")
        parts = [split(value, count, form.digits, spare[form.index]) for form in FORMATS]
        print_table(name, "double", [literals(numbers) for numbers in parts])
    print("/// The bits of 2 / pi, from the word before the point.")
    print_table("two_over_pi", "std::uint64_t", [two_over_pi(form) for form in FORMATS])
    print("}  // namespace cubist::polyfill::tables")


if __name__ == "__main__":
    main()
