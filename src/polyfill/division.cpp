// Correctly rounded quotients and roots, from a driver's approximate ones and a fused `fma`.

#include "cubist/lang/math_mode.hpp"
#include "polyfill/routines.hpp"

namespace cubist::polyfill {
namespace {

/// Vulkan and WebGPU promise F64 no more digits than F32.
int newton_steps(const Format& format) { return format.is_f64 ? 2 : 1; }

Reals rough_reciprocal(const Reals& b) {
  const FastMath approximate(
      {.assume_finite = true, .ignore_zero_sign = true, .reciprocal = true, .approximate = true});
  return 1 / b;
}

Reals rounded_reciprocal(const Reals& b) {
  const Format format(b);
  Reals inverse = rough_reciprocal(b);
  for (int step = 0; step < newton_steps(format); ++step)
    inverse = fma(inverse, fma(-b, inverse, 1), inverse);
  // Just below a power of two the step lands on a tie, and may stay one short.
  const std::int64_t fraction = (std::int64_t{1} << format.fraction_bits) - 1;
  return select((bits_of(b) & fraction) == fraction, from_bits(bits_of(inverse) | 1), inverse);
}

/// Where neither the reciprocal nor a remainder leaves the normal numbers.
Reals divide_in_range(const Reals& a, const Reals& b) {
  const Reals inverse = rounded_reciprocal(b);
  const Reals guess = a * inverse;
  const Reals quotient = fma(fma(-b, guess, a), inverse, guess);
  // The sum may lose a zero's sign.
  return from_bits(bits_of(quotient) | (bits_of(guess) & ~Format(a).magnitude_mask));
}

Mask is_ordinary(const Reals& x) { return (abs(x) > 0) & (abs(x) < infinity); }

Reals divide_any(const Reals& a, const Reals& b) {
  const Format format(a);
  const Parts top = split(abs(a), 1);
  const Parts bottom = split(abs(b), 1);
  const Reals exponent = top.exponent - bottom.exponent;
  Reals digits = divide_in_range(top.significand, bottom.significand);
  if (keeps_subnormals(a)) {
    // A subnormal result is rounded again, so its digits are rounded to odd. Where it loses just
    // one of them, that would make a tie, so they are moved off the tie instead.
    const Reals rest = fma(-bottom.significand, digits, top.significand);
    const Reals lost_digits =
        (1 - format.bias) - exponent + select(digits < 1, 1, Reals(a.type(), 0));
    const Ints bits = bits_of(digits);
    const Ints nudged = select(rest > 0, bits + 1, bits - 1);
    const Mask moves = (rest != 0) & (lost_digits > 0) & (((bits & 1) != 0) == (lost_digits == 1));
    digits = select(moves, from_bits(nudged), digits);
  }
  const auto sign_or_special = [](const Reals& x) {
    return select(is_ordinary(x), copysign(Reals(x.type(), 1), x), x);
  };
  const Reals sign = sign_or_special(a) / sign_or_special(b);
  return select(is_ordinary(a) & is_ordinary(b), copysign(ldexp(digits, exponent, Rules{}), sign),
                sign);
}

}  // namespace

Reals rounded_quotient(const Reals& a, const Reals& b) {
  const Format format(a);
  const int reach = (format.bias / 2) - 1;
  // Doubling drops the sign, and the subtraction makes 0 the largest.
  const Mask is_tiny = as_unsigned(bits_of(a)) * 2 - 1 < 2 * format.encode(two_to(-reach));
  const Mask is_moderate = (abs(b) > two_to(-reach)) & (abs(b) < two_to(reach));
  Reals quotient = divide_in_range(a, b);
  if_ (any(is_tiny | !(abs(a) < two_to(reach)) | !is_moderate)) quotient = divide_any(a, b);
  return quotient;
}

Reals moderate_quotient(const Reals& a, const Reals& b, Rules rules) {
  const bool estimates = !Format(a).is_f64 && !rules.approximate() &&
                         target().has(Feature::approximate_functions) &&
                         target().has(Feature::fused_fma);
  return estimates ? divide_in_range(a, b) : a / b;
}

Reals rounded_root(const Reals& x) {
  const Format format(x);
  const Mask is_tiny = x < two_to(-format.bias / 2);
  const Reals square = select(is_tiny, x * two_to(4 * format.fraction_bits), x);
  const Reals estimate = sqrt(square);
  const Reals half_inverse = 0.5 / estimate;
  Reals root = estimate;
  for (int step = 0; step < newton_steps(format); ++step)
    root = fma(fma(-root, root, square), half_inverse, root);
  // The nearest root is the one whose products with its two neighbours enclose the square.
  const Reals above = from_bits(bits_of(root) + 1);
  const Reals below = from_bits(bits_of(root) - 1);
  root = select(fma(-root, above, square) > 0, above,
                select(fma(-root, below, square) <= 0, below, root));
  return select((x > 0) & (x < infinity),
                select(is_tiny, root * two_to(-2 * format.fraction_bits), root), estimate);
}

}  // namespace cubist::polyfill
