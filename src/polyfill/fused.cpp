// `fma` for a driver that rounds the product. The exact result is first cut to an odd last digit
// further down than the format's, which leaves the final rounding as it would have been.

#include "cubist/target.hpp"
#include "polyfill/routines.hpp"
#include "polyfill/twofold.hpp"

namespace cubist::polyfill {
namespace {

/// `a + b` if that is exact or not finite, and else its neighbour with an odd last digit.
Reals sum_rounded_to_odd(const Reals& a, const Reals& b) {
  const Twofold sum = exact_sum(a, b);
  const Ints bits = bits_of(sum.high);
  const Ints towards_zero = bits + ((bits ^ bits_of(sum.low)) >> (bits_in(bits) - 1));
  return select(abs(sum.low) > 0, from_bits(towards_zero | 1), sum.high);
}

/// Two parts of half the digits each, whose products are exact.
Twofold halves(const Reals& x) {
  const std::int64_t last_place = std::int64_t{1} << ((Format(x).fraction_bits + 2) / 2);
  const Reals high = from_bits((bits_of(x) + (last_place / 2)) & -last_place);
  return {high, x - high};
}

/// Where no step overflows or underflows.
Reals fuse_in_range(const Reals& a, const Reals& b, const Reals& c) {
  const Twofold x = halves(a);
  const Twofold y = halves(b);
  const Reals product = a * b;
  const Reals lost =
      (((x.high * y.high) - product) + (x.high * y.low) + (x.low * y.high)) + (x.low * y.low);
  const Twofold sum = exact_sum(c, product);
  const Reals rest = sum_rounded_to_odd(sum.low, lost);
  return select(rest == 0, sum.high, sum.high + rest);  // keeps the sign of a zero
}

Reals fuse_by_halves(const Reals& a, const Reals& b, const Reals& c) {
  const Format format(a);
  const Mask a_is_larger = abs(a) > abs(b);
  const Reals larger = select(a_is_larger, a, b);
  const Reals smaller = select(a_is_larger, b, a);
  // Scaling the larger factor and the addend brings results at either end into range.
  const int shift = 3 * format.fraction_bits;
  const Reals size = max(abs(a * b), abs(c));
  const Mask is_huge = size > two_to(format.bias - 2);
  const Mask is_tiny = (size < two_to(shift - format.bias)) & (smaller != 0);
  const auto factor = [&](int sign) {
    return select(is_huge, two_to(-2 * sign),
                  select(is_tiny, two_to(shift * sign), Reals(a.type(), 1)));
  };
  const Reals scaled = larger * factor(1);
  const Mask is_at_the_top = abs(scaled) > two_to(format.bias);  // `halves` might round it up
  const Reals fused = fuse_in_range(select(is_at_the_top, scaled * 0.5, scaled),
                                    select(is_at_the_top, smaller * 2, smaller), c * factor(1)) *
                      factor(-1);
  const Reals plain = select(isinf(c) & isfinite(a) & isfinite(b), c, (a * b) + c);
  return select(isfinite(fused) & (fused != 0), fused,
                select(fused == 0, copysign(fused, plain), plain));
}

}  // namespace

Reals fused_multiply_add(const Reals& a, const Reals& b, const Reals& c) {
  const Support& supports = target().supports;
  if (Format(a).is_f64 || !supports.float64 || !supports.int64) return fuse_by_halves(a, b, c);
  const auto wide = [](const Reals& x) { return cast<Float>(Type{Element::f64}, x); };
  return cast<Float>(a.type(), sum_rounded_to_odd(wide(a) * wide(b), wide(c)));
}

}  // namespace cubist::polyfill
