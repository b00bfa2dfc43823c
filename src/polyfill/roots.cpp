#include <numbers>

#include "polyfill/coefficients.hpp"
#include "polyfill/routines.hpp"

namespace cubist::polyfill {
namespace {

/// `x^2 + y^2` as `sum * unit^2`, where the sum neither overflows nor underflows.
struct Squares {
  Reals sum;
  Reals unit;
  Reals inverse_unit;
};

Squares sum_of_squares(const Reals& x, const Reals& y, Rules rules) {
  const Format format(x);
  if (rules.approximate()) return {fma(x, x, y * y), {x.type(), 1}, {x.type(), 1}};
  const Ints larger = max(bits_of(x) & format.exponent_mask, bits_of(y) & format.exponent_mask);
  const Ints unit =
      clamp(larger, format.encode(two_to(1 - format.bias)), format.encode(two_to(format.bias - 1)));
  const Reals inverse_unit = from_bits((2 * format.encode(1)) - unit);
  const Reals a = x * inverse_unit;
  const Reals b = y * inverse_unit;
  return {fma(a, a, b * b), from_bits(unit), inverse_unit};
}

/// Infinity wins over NaN.
Mask either_is_infinite(const Reals& x, const Reals& y) {
  return (abs(x) == infinity) | (abs(y) == infinity);
}

Reals estimate_inverse_root(const Reals& x) {
  const FastMath approximate({.reciprocal = true, .approximate = true});
  return cubist::rsqrt(x);
}

/// For F32. One third-order step on the exact residual rounds correctly from any estimate within
/// 1 ULP, so all devices agree. 0 and infinity make the residual NaN, and keep their estimates.
Reals rounded_inverse_root(const Reals& x) {
  const Mask is_tiny = x < 0x1p-100;
  const Reals a = select(is_tiny, x * 0x1p48, x);
  Reals y = estimate_inverse_root(a);
  if (!target().has(Feature::close_rsqrt_estimate))
    y = fma(-0.5 * y, cubist::fmax(fma(a * y, y, -1), -1), y);
  const Reals root = a * y;
  const Reals excess = cubist::fmax(fma(fma(a, y, -root), y, fma(root, y, -1)), -1);
  y = fma(fma(excess, 0.375, -0.5), y * excess, y);
  return select(is_tiny, y * 0x1p24, y);
}

}  // namespace

Reals rsqrt(const Reals& x, Rules rules) {
  if (!rules.approximate() && !Format(x).is_f64) return rounded_inverse_root(x);
  // Nothing here can be reordered, and with all of the scope's fast-math flags LLVM uses an
  // estimate.
  const detail::MathScope scope(rules.approximate() ? rules.relaxations : 0);
  return 1 / sqrt(x);
}

Reals cbrt(const Reals& x, Rules /*rules*/) {
  const Format format(x);
  const Reals a = abs(x);
  const Parts parts = split(a, 1 / std::numbers::sqrt2);
  const Nearest third = nearest(parts.exponent, 1.0 / 3, format.bias);
  const Reals left_over = fma(third.value, -3, parts.exponent);
  const auto times_power = [&](const Reals& value, double base) {
    return select(left_over == 0, value, select(left_over > 0, value * base, value * (1 / base)));
  };
  const Reals m = times_power(parts.significand, 2);

  // Newton's steps for the inverse root need no division.
  constexpr double inverse_cbrt_of_2 = 0.7937005259840998;
  Reals inverse =
      times_power(polynomial(parts.significand, tables::inverse_cbrt), inverse_cbrt_of_2);
  if (format.is_f64) {
    inverse = fma(fma(-m * inverse, inverse * inverse, 1), inverse * (1.0 / 3), inverse);
  }
  const Reals square = inverse * inverse;
  const Reals guess = m * square;
  const Reals root = fma(fma(-guess, guess * guess, m), square * (1.0 / 3), guess);
  return select((a > 0) & (a < infinity), copysign(root * power_of_two(third.low_bits), x), x);
}

Reals hypot(const Reals& x, const Reals& y, Rules rules) {
  const Squares squares = sum_of_squares(x, y, rules);
  const auto scope = rules.approximations();
  const Reals length = sqrt(squares.sum) * squares.unit;
  return rules.finite() ? length : select(either_is_infinite(x, y), infinity, length);
}

Reals rhypot(const Reals& x, const Reals& y, Rules rules) {
  const Squares squares = sum_of_squares(x, y, rules);
  const auto scope = rules.approximations();
  const Reals inverse = rsqrt(squares.sum) * squares.inverse_unit;
  return rules.finite() ? inverse : select(either_is_infinite(x, y), 0, inverse);
}

}  // namespace cubist::polyfill
