// Both gamma functions come from one logarithm in twofold precision.

#include "polyfill/coefficients.hpp"
#include "polyfill/routines.hpp"
#include "polyfill/twofold.hpp"

namespace cubist::polyfill {
namespace {

/// Where `tables::stirling_tail` starts to hold.
constexpr int stirling_start = 6;

Twofold twofold(Type type, double high, double low = 0) { return {{type, high}, {type, low}}; }

Twofold log_of(const Twofold& x) {
  const Twofold logarithm = twofold_log(x.high);
  return {logarithm.high, logarithm.low + (x.low / x.high)};
}

Twofold stirling(const Twofold& z) {
  const Type type = z.high.type();
  const std::span<const double> constant = Format(z.high).pick(tables::stirling_constant);
  const Reals inverse = 1 / z.high;
  const Reals tail = inverse * polynomial(inverse * inverse, tables::stirling_tail);
  const Twofold small = ordered_sum({type, constant[0]}, tail + constant[1]);
  return ((z + twofold(type, -0.5)) * (log_of(z) + twofold(type, -1))) + small;
}

/// Small arguments climb by `gamma(x + 1) = x gamma(x)`.
Twofold log_gamma_of_positive(const Twofold& x) {
  const Type type = x.high.type();
  Twofold climbed = x;
  for (int step = 1; step < stirling_start; ++step) climbed = climbed * (x + twofold(type, step));
  const Mask small = x.high < stirling_start;
  return stirling(choose(small, x + twofold(type, stirling_start), x)) +
         -log_of(choose(small, climbed, twofold(type, 1)));
}

/// `log |gamma(x)|` away from the poles. `gamma(x) gamma(1 - x)` is `pi / sin(pi x)`.
Twofold log_gamma(const Reals& x) {
  const Mask reflected = x < 0;
  const Twofold logarithm =
      log_gamma_of_positive(choose(reflected, exact_sum(-x, {x.type(), 1}), {x, {x.type(), 0}}));
  const Reals d = abs(x - rint(x));
  const Twofold sine = ordered_sum(d, d * d * d * polynomial(d * d, tables::sinpi_tail));
  return choose(reflected, -(logarithm + log_of(sine)), logarithm);
}

Mask is_pole(const Reals& x) { return (x <= 0) & (trunc(x) == x); }

}  // namespace

Reals tgamma(const Reals& x, Rules /*rules*/) {
  const Reals magnitude = twofold_exp(log_gamma(x));
  const Reals half = floor(x) * 0.5;
  const Mask negative = (x < 0) & (floor(half) != half);
  const Reals at_pole = select(x == 0, copysign(infinity, x), not_a_number);
  return select(is_pole(x), at_pole, select(negative, -magnitude, magnitude));
}

Reals lgamma(const Reals& x, Rules /*rules*/) {
  const Twofold logarithm = log_gamma(x);
  const Reals far =
      select(logarithm.high < infinity, logarithm.high + logarithm.low, logarithm.high);
  // Around the zeros at 1 and 2 even twofold terms cancel too far.
  const Twofold zeros = exact_sum(x, {x.type(), -2}) * (x - 1);
  const Reals factor = polynomial(x - 1.5, tables::lgamma_near_zeros);
  const Reals near = fma(zeros.high, factor, zeros.low * factor);
  return select(is_pole(x), infinity, select((x >= 0.75) & (x <= 2.5), near, far));
}

}  // namespace cubist::polyfill
