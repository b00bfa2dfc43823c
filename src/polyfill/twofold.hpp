#pragma once

// Numbers of about twice the format's precision, for the routines whose last step magnifies errors.

#include "polyfill/lanes.hpp"

namespace cubist::polyfill {

/// The sum of two floats, the second far smaller than the first.
struct Twofold {
  Reals high;
  Reals low;
};

/// Exact if `a` is zero or its exponent is at least that of `b`.
inline Twofold ordered_sum(const Reals& a, const Reals& b) {
  const Reals sum = a + b;
  return {sum, b - (sum - a)};
}

inline Twofold exact_sum(const Reals& a, const Reals& b) {
  const Reals sum = a + b;
  const Reals from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

inline Twofold exact_product(const Reals& a, const Reals& b) {
  const Reals product = a * b;
  return {product, fma(a, b, -product)};
}

inline Twofold operator+(const Twofold& a, const Twofold& b) {
  const Twofold sum = exact_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

inline Twofold operator-(const Twofold& a) { return {-a.high, -a.low}; }

inline Twofold operator*(const Twofold& a, const Reals& b) {
  const Twofold product = exact_product(a.high, b);
  return {product.high, fma(a.low, b, product.low)};
}

inline Twofold operator*(const Twofold& a, const Twofold& b) {
  const Twofold product = a * b.high;
  return {product.high, fma(a.high, b.low, product.low)};
}

inline Twofold choose(const Mask& condition, const Twofold& yes, const Twofold& no) {
  return {select(condition, yes.high, no.high), select(condition, yes.low, no.low)};
}

/// The logarithm of a positive, finite number, with about eight digits more than the format.
Twofold twofold_log(const Reals& x);
/// `exp(x.high + x.low)`. Where that overflows or underflows, `x.low` may be anything.
Reals twofold_exp(const Twofold& x);

}  // namespace cubist::polyfill
