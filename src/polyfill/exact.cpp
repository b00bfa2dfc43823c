// Float routines whose results are exact, or rounded just once.

#include "polyfill/routines.hpp"

namespace cubist::polyfill {
namespace {

/// `a` less the nearest multiple of `b`. Exact, for a quotient well within the format's digits.
Reals less_nearest_multiple(const Reals& a, const Reals& b) { return fma(-rint(a / b), b, a); }

/// `|x|` less an even multiple of `b` that leaves a quotient fit for `less_nearest_multiple`.
/// NaN where the remainder is undefined.
Reals shorten_quotient(const Reals& x, const Reals& b) {
  const Format format(x);
  const int digits = format.fraction_bits - 4;
  const Reals reach = b * two_to(digits + 2);
  Reals rest = select((abs(x) < infinity) & (b > 0), abs(x), not_a_number);
  while_ (any(abs(rest) > reach)) {
    const Reals exponent = split(abs(rest), 1).exponent;
    const Reals multiple = times_power_of_two(
        split(b, 1).significand, nearest(exponent, 1, (2 * format.bias) - digits).low_bits);
    rest = select(abs(rest) > reach, less_nearest_multiple(rest, multiple), rest);
  }
  return rest;
}

/// The remainder of `x`, from `|x|` less some multiple of `b`.
Reals finish_remainder(const Reals& x, const Reals& shortened, const Reals& b) {
  const Reals rest = less_nearest_multiple(shortened, b);
  return select(abs(x) < b, x, copysign(select(rest < 0, rest + b, rest), x));
}

Reals truncated(const Reals& rest, const Reals& /*y*/) { return rest; }

Reals floored(const Reals& rest, const Reals& y) {
  return copysign(select(flip_sign(rest, bits_of(y)) < 0, rest + y, rest), y);
}

/// `adjust` takes the remainder that has the sign of `x`. A normal remainder may come of a
/// subnormal one of the other sign. Where that would be flushed, both operands are scaled up, the
/// dividend first reduced so that it cannot overflow.
Reals modulo(Reals (*adjust)(const Reals&, const Reals&), const Reals& x, const Reals& y) {
  const auto remainder_by = [&](const Reals& b) {
    return finish_remainder(x, shorten_quotient(x, b), b);
  };
  if (keeps_subnormals(x)) return adjust(remainder_by(abs(y)), y);
  const Format format(x);
  const double scale = two_to(format.fraction_bits);
  const Mask is_tiny = abs(y) < two_to(1 - format.bias) * scale;
  const Reals divisor = select(is_tiny, y * scale, y);
  const Reals b = abs(divisor);
  Reals rest = remainder_by(b);
  if_ (any(is_tiny)) {
    const Reals scaled = rest * scale;
    const Reals shortened =
        less_nearest_multiple(abs(scaled), b * two_to(format.fraction_bits / 2));
    rest = select(is_tiny, finish_remainder(scaled, shortened, b), rest);
  }
  const Reals result = adjust(rest, divisor);
  return select(is_tiny, result * (1 / scale), result);
}

}  // namespace

Reals round(const Reals& x, Rules /*rules*/) {
  const double under_half = 0.5 - two_to(-Format(x).fraction_bits - 2);
  return trunc(x + copysign(under_half, x));
}

Reals fmin(const Reals& x, const Reals& y, Rules rules) {
  const Reals lesser = select(x < y, x, y);
  if (rules.finite()) return lesser;
  // -0 is below 0, as it is for the instructions that other devices use.
  return select(x == y, from_bits(bits_of(x) | bits_of(y)), select(y == y, lesser, x));
}

Reals fmax(const Reals& x, const Reals& y, Rules rules) {
  const Reals greater = select(x > y, x, y);
  if (rules.finite()) return greater;
  return select(x == y, from_bits(bits_of(x) & bits_of(y)), select(y == y, greater, x));
}

Reals fdim(const Reals& x, const Reals& y, Rules /*rules*/) { return select(x <= y, 0, x - y); }

Reals logb(const Reals& x, Rules /*rules*/) {
  const Reals a = abs(x);
  return select(a == 0, -infinity, select(a < infinity, split(a, 1).exponent, a));
}

Reals ldexp(const Reals& x, const Reals& exponent, Rules /*rules*/) {
  const int bias = Format(x).bias;
  const Reals a = abs(x);
  const Parts parts = split(a, 1);
  const Reals total = clamp(parts.exponent + exponent, -bias - 64, bias + 1);
  const Reals scaled = times_power_of_two(parts.significand, nearest(total, 1, 2 * bias).low_bits);
  return select((a > 0) & (a < infinity), copysign(scaled, x), x);
}

Reals fmod(const Reals& x, const Reals& y, Rules /*rules*/) { return modulo(truncated, x, y); }

Reals remainder(const Reals& x, const Reals& y, Rules /*rules*/) {
  const Reals b = abs(y);
  const Reals a = shorten_quotient(x, b);
  const Nearest quotient = nearest(a / b, 1);
  const Reals rest = fma(-quotient.value, b, a);
  // The division rounded, so near a tie the quotient may be off by one.
  const Reals twice = 2 * abs(rest);
  const Mask too_far = (twice > b) | ((twice == b) & ((quotient.low_bits & 1) != 0));
  const Reals result = select(too_far, rest - copysign(b, rest), rest);
  return select((b == infinity) & (abs(x) < b), x, flip_sign(result, bits_of(x)));
}

Reals floor_mod(const Reals& x, const Reals& y, Rules /*rules*/) { return modulo(floored, x, y); }

}  // namespace cubist::polyfill
