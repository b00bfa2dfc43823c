// The exponentials, and what is built on them: hyperbolic functions, powers and error functions.

#include <numbers>

#include "polyfill/coefficients.hpp"
#include "polyfill/routines.hpp"
#include "polyfill/twofold.hpp"

namespace cubist::polyfill {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

/// Powers of two beyond these are zero and infinity.
double lowest_exponent(Format format) { return -format.bias - format.fraction_bits - 2; }
double highest_exponent(Format format) { return format.bias + 2.25; }

/// An argument as `k log(2) + r`.
struct Reduced {
  Nearest k;
  Reals coarse;  ///< Exact: what the first part of log(2) leaves.
  Reals r;
};

Reduced reduce(const Reals& x, int offset) {
  const std::span<const double> parts = Format(x).pick(tables::ln2);
  const Nearest k = nearest(x, log2e, offset);
  const Reals coarse = fma(k.value, -parts[0], x);
  return {k, coarse, fma(k.value, -parts[1], coarse)};
}

Reals small_exp(const Reals& r) { return fma(r, fma(r, polynomial(r, tables::exp_tail), 1), 1); }
Reals small_expm1(const Reals& r) { return fma(r * r, polynomial(r, tables::exp_tail), r); }
Reals small_exp2(const Reals& r) { return fma(r, polynomial(r, tables::exp2_tail), 1); }

/// An exponential as `(1 + excess) * 2^k`, with `k` as `times_power_of_two` takes it.
struct Unscaled {
  Reals excess;
  Ints biased;
};

Unscaled unscaled_exp(const Twofold& x) {
  const Format format(x.high);
  const auto [k, coarse, unused] = reduce(x.high, 2 * format.bias);
  const Reals fine = fma(k.value, -format.pick(tables::ln2)[1], x.low);
  const Reals r = coarse + fine;
  return {coarse + fma(r * r, polynomial(r, tables::exp_tail), fine), k.low_bits};
}

Reals clamp_to_range_of_exp(const Reals& x) {
  const Format format(x);
  return clamp(x, lowest_exponent(format) * ln2, highest_exponent(format) * ln2);
}

/// The terms of half of `sinh(k log(2) + r)` and of `cosh`. Halves do not overflow early.
struct Hyperbolic {
  Reals half_sinh_k;
  Reals half_cosh_k;
  Reals sinh_r;
  Reals cosh_r_less_1;
};

Hyperbolic hyperbolic_terms(const Reals& x) {
  const Format format(x);
  const int quarter = format.bias - 2;
  const auto [k, unused, r] = reduce(min(abs(x), highest_exponent(format) * ln2), quarter);
  const Reals rising = power_of_two(k.low_bits);
  // Long before it would underflow, the falling term stops counting.
  const Reals falling =
      from_bits((2 * format.encode(0.25)) - min(bits_of(rising), format.encode(two_to(60))));
  const Reals z = r * r;
  return {rising - falling, rising + falling, fma(r * z, polynomial(z, tables::sinh_tail), r),
          z * polynomial(z, tables::cosh_tail)};
}

/// `pow` of a base that is not negative, but for the cases that give 1 whatever the other operand.
Reals unsigned_pow(const Reals& a, const Reals& y, Rules rules) {
  if (rules.approximate()) {
    const auto scope = rules.approximations();
    return exp2(y * log2(a));
  }
  const Twofold logarithm = twofold_log(a);
  const Reals high = select(a == 0, -infinity, select(a < infinity, logarithm.high, a));
  return twofold_exp(Twofold{high, logarithm.low} * y);
}

}  // namespace

Reals twofold_exp(const Twofold& x) {
  const Reals high = clamp_to_range_of_exp(x.high);
  const Unscaled power = unscaled_exp({high, select(high == x.high, x.low, 0)});
  return times_power_of_two(power.excess + 1, power.biased);
}

Reals exp(const Reals& x, Rules rules) {
  if (rules.approximate()) {
    const auto scope = rules.approximations();
    return exp2(x * log2e);
  }
  const Reduced reduced = reduce(clamp_to_range_of_exp(x), 2 * Format(x).bias);
  return times_power_of_two(small_exp(reduced.r), reduced.k.low_bits);
}

Reals exp2(const Reals& x, Rules rules) {
  const Format format(x);
  if (rules.approximate()) {
    // One scaling is enough: the exponent fields at the two ends are those of zero and infinity.
    const Reals bounded = clamp(x, -format.bias, format.bias + 1);
    const Nearest k = nearest(bounded, 1, format.bias);
    return small_exp2(bounded - k.value) * power_of_two(k.low_bits);
  }
  const Reals bounded = clamp(x, lowest_exponent(format), highest_exponent(format));
  const Nearest k = nearest(bounded, 1, 2 * format.bias);
  return times_power_of_two(small_exp2(bounded - k.value), k.low_bits);
}

Reals expm1(const Reals& x, Rules /*rules*/) {
  const Format format(x);
  const Reals bounded =
      clamp(x, -(format.fraction_bits + 4) * ln2, (highest_exponent(format) - 1) * ln2);
  const auto [k, unused, r] = reduce(bounded, format.bias - 1);
  const Reals half_power = power_of_two(k.low_bits);
  const Reals result = 2 * fma(half_power, small_expm1(r), half_power - 0.5);
  return select(abs(x) < two_to(-60), x, result);
}

Reals sinh(const Reals& x, Rules /*rules*/) {
  const Hyperbolic t = hyperbolic_terms(x);
  const Reals half =
      fma(t.half_sinh_k, t.cosh_r_less_1, fma(t.half_cosh_k, t.sinh_r, t.half_sinh_k));
  return select(abs(x) < two_to(-60), x, copysign(2 * half, x));
}

Reals cosh(const Reals& x, Rules /*rules*/) {
  const Hyperbolic t = hyperbolic_terms(x);
  return 2 * (t.half_cosh_k + fma(t.half_sinh_k, t.sinh_r, t.half_cosh_k * t.cosh_r_less_1));
}

Reals tanh(const Reals& x, Rules rules) {
  const Format format(x);
  const double saturated = (format.fraction_bits + 5) * ln2;
  const auto [k, unused, r] = reduce(min(2 * abs(x), saturated), format.bias);
  const Reals power = power_of_two(k.low_bits);
  const Reals excess = fma(power, small_expm1(r), power - 1);
  return copysign(moderate_quotient(excess, excess + 2, rules), x);
}

Reals pow(const Reals& x, const Reals& y, Rules rules) {
  const Reals a = abs(x);
  const Reals magnitude = unsigned_pow(a, y, rules);
  const Mask whole = trunc(y) == y;
  const Reals half = y * 0.5;
  const Reals power = select(whole & (trunc(half) != half), copysign(magnitude, x), magnitude);
  if (rules.finite()) return select(y == 0, 1, power);
  const Mask undefined = (x < 0) & (a < infinity) & !whole;
  const Mask one = (y == 0) | (x == 1) | ((a == 1) & (abs(y) == infinity));
  return select(one, 1, select(undefined, not_a_number, power));
}

// The eighth root of erfc is close to a polynomial. Squaring it three times needs neither an
// exponential nor a division, and shrinks the polynomial's error as erf nears 1. `w` holds the
// root's distance from 1, scaled to stay near erf, so that small arguments keep their digits.
Reals erf(const Reals& x, Rules /*rules*/) {
  const Reals a = min(abs(x), Format(x).is_f64 ? 6 : 4);
  Reals w = fma(a, polynomial(a, tables::erfc_root), a);
  for (const double root : {8, 4, 2}) w = fma(w * (-0.5 / root), w, w);
  return copysign(w, x);
}

Reals erfc(const Reals& x, Rules /*rules*/) {
  const Reals a = min(abs(x), Format(x).is_f64 ? 27.4 : 10.25);
  const Unscaled gaussian = unscaled_exp(exact_product(a, -a));
  const Reals u = a / (a + 3);
  const Reals excess = u * polynomial(u - 0.5, tables::scaled_erfc);

  // (1 + gaussian.excess) (1 + excess) / (1 + 2a), corrected by what its roundings lost.
  const Reals numerator_excess = fma(gaussian.excess, excess, excess) + gaussian.excess;
  const Reals inverse = 1 / fma(a, 2, 1);
  const Reals guess = fma(numerator_excess, inverse, inverse);
  const Reals miss = (fma(guess, -2 * a, 1) - guess) + numerator_excess;
  const Reals tail = times_power_of_two(fma(miss, inverse, guess), gaussian.biased);
  return select(x < 0, 2 - tail, tail);
}

}  // namespace cubist::polyfill
