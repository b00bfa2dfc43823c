// The logarithms, and the inverse hyperbolic functions.

#include <numbers>

#include "polyfill/coefficients.hpp"
#include "polyfill/routines.hpp"
#include "polyfill/twofold.hpp"

namespace cubist::polyfill {
namespace {

using std::numbers::ln2;
using std::numbers::log10e;
using std::numbers::log2e;

constexpr double lowest_significand = 1 / std::numbers::sqrt2;

/// A logarithm as `exponent * log(2) + f + f^2 * tail`.
struct Terms {
  Reals exponent;
  Reals f;
  Reals square = f * f;
  Reals tail = polynomial(f, tables::log_tail);

  [[nodiscard]] Reals natural() const { return fma(exponent, ln2, fma(square, tail, f)); }
};

Terms terms_of(const Reals& x, Rules rules) {
  const Parts parts =
      rules.approximate() ? split_normal(x, lowest_significand) : split(x, lowest_significand);
  return {parts.exponent, parts.significand - 1};
}

/// `logarithm` where `x` is positive and finite, and C's answers elsewhere.
Reals with_special_cases(const Reals& x, const Reals& logarithm, Rules rules) {
  if (rules.finite()) return logarithm;
  const Reals undefined(x.type(), not_a_number);
  return select(x > 0, select(x < infinity, logarithm, x), select(x == 0, -infinity, undefined));
}

Reals hardware_log2_times(const Reals& x, double factor, Rules rules) {
  const auto scope = rules.approximations();
  return log2(x) * factor;
}

/// `log1p`, but for the sign of zero.
Reals log_of_one_plus(const Reals& x, Rules rules) {
  const Format format(x);
  // The rounded sum only picks the exponent. Scaling `x` and 1 apart loses none of their digits.
  const Reals sum = x + 1;
  const Parts parts = split_normal(sum, lowest_significand);
  const Ints fields = bits_of(sum) - bits_of(parts.significand);
  const Reals scaled_one = from_bits(max(format.encode(1) - fields, 0));
  const Terms terms{parts.exponent, from_bits(bits_of(x) - fields) + (scaled_one - 1)};
  return with_special_cases(sum, terms.natural(), rules);
}

/// `log1p(excess)`; or `log(2a)`, where `a` is so large that `excess` may have overflowed.
Reals log_of_sum_with_root(const Reals& a, const Reals& excess, Rules rules) {
  const Mask large = a > two_to(Format(a).fraction_bits + 3);
  const Reals logarithm = log_of_one_plus(select(large, a, excess), rules);
  return select(large, logarithm + ln2, logarithm);
}

}  // namespace

// log(m) is 2 atanh(s), for s = (m - 1) / (m + 1).
Twofold twofold_log(const Reals& x) {
  const Format format(x);
  const auto [m, exponent] = split(x, lowest_significand);
  const Reals f = m - 1;
  const Reals inverse = 1 / (m + 1);
  const Reals s = f * inverse;
  const Reals s_low = fma(-s, f, fma(s, -2, f)) * inverse;

  const Twofold square = exact_product(s, s);
  const Twofold cube = square * s;
  const std::span<const double> third = format.pick(tables::one_third);
  const Reals z = square.high;
  const Twofold series =
      ordered_sum({x.type(), third[0]}, fma(z, polynomial(z, tables::atanh_tail), third[1]));
  const Twofold cubic = cube * series;

  const std::span<const double> log_2 = format.pick(tables::ln2);
  const Twofold linear = ordered_sum(exponent * (log_2[0] / 2), s);
  const Twofold half = ordered_sum(linear.high, cubic.high);
  const Reals losses = fma(s_low, fma(z, z, z), s_low) + cubic.low + (linear.low + half.low);
  return ordered_sum(2 * half.high, fma(exponent, log_2[1], 2 * losses));
}

Reals log(const Reals& x, Rules rules) {
  if (rules.hardware) return hardware_log2_times(x, ln2, rules);
  return with_special_cases(x, terms_of(x, rules).natural(), rules);
}

Reals log2(const Reals& x, Rules rules) {
  const Terms t = terms_of(x, rules);
  return with_special_cases(x, fma(fma(t.square, t.tail, t.f), log2e, t.exponent), rules);
}

Reals log10(const Reals& x, Rules rules) {
  if (rules.hardware) return hardware_log2_times(x, ln2 * log10e, rules);
  const Terms t = terms_of(x, rules);
  // Small terms first, so that powers of ten give integers.
  const std::span<const double> per_exponent = Format(x).pick(tables::log10_of_2);
  const Reals small = fma(t.square * t.tail, log10e, t.exponent * per_exponent[1]);
  return with_special_cases(x, fma(t.exponent, per_exponent[0], fma(t.f, log10e, small)), rules);
}

Reals log1p(const Reals& x, Rules rules) { return copysign(log_of_one_plus(x, rules), x); }

Reals asinh(const Reals& x, Rules rules) {
  const Reals a = abs(x);
  const Reals excess = fma(a, a / (1 + sqrt(fma(a, a, 1))), a);
  return copysign(log_of_sum_with_root(a, excess, rules), x);
}

Reals acosh(const Reals& x, Rules rules) {
  const Reals t = select(x < 1, not_a_number, x - 1);
  return log_of_sum_with_root(x, t + sqrt(fma(t, t, 2 * t)), rules);
}

Reals atanh(const Reals& x, Rules rules) {
  const Reals a = abs(x);
  return copysign(0.5 * log_of_one_plus(2 * (a / (1 - a)), rules), x);
}

}  // namespace cubist::polyfill
