#pragma once

// The bodies of the routines. A call with `Rules` is the body; one without is the operation.

#include <cstdint>

#include "cubist/lang/math_mode.hpp"
#include "cubist/target.hpp"
#include "polyfill/lanes.hpp"

namespace cubist::polyfill {

/// The fast-math relaxations that the user's scope allows a routine.
struct Rules {
  std::uint8_t relaxations = 0;
  bool hardware = false;  ///< Whether `is_native` keeps `exp2`, `log2` and their like here.

  [[nodiscard]] bool approximate() const { return (relaxations & detail::relax::approximate) != 0; }
  [[nodiscard]] bool finite() const { return (relaxations & detail::relax::assume_finite) != 0; }
  /// Lets operations be approximate instructions, and leaves the order of arithmetic alone.
  [[nodiscard]] detail::MathScope approximations() const {
    return detail::MathScope(relaxations &
                             (detail::relax::approximate | detail::relax::reciprocal));
  }
};

/// Whether the target's arithmetic does, in the format of `x`.
inline bool keeps_subnormals(const Reals& x) {
  return Format(x).is_f64 ? target().guarantees.f64_subnormals : target().guarantees.f32_subnormals;
}

// integers.cpp
Ints floor_mod_integers(const Ints& x, const Ints& y);
Ints rotate_left(const Ints& x, const Ints& count);
Ints saturating_add(const Ints& x, const Ints& y);
Ints saturating_subtract(const Ints& x, const Ints& y);
Ints reversed_bits(const Ints& x);

// bit_counts.cpp
Vec<U32> count_ones(const Ints& x);
Vec<U32> count_leading_zeros(const Ints& x);
Vec<U32> count_trailing_zeros(const Ints& x);
Ints reversed_words(const Ints& x);

// division.cpp
Reals rounded_quotient(const Reals& a, const Reals& b);
/// `a / b`, for a `b` between 1 and 2^40, and an `a` that is no larger. If `a` is below 2^-60, `b`
/// is a power of two. A GPU then needs no branch to a slow path.
Reals moderate_quotient(const Reals& a, const Reals& b, Rules rules);
Reals rounded_root(const Reals& x);

// fused.cpp
Reals fused_multiply_add(const Reals& a, const Reals& b, const Reals& c);

// conversions.cpp
Vec<Number> convert(const Vec<Number>& x, Element to);

// exact.cpp
Reals round(const Reals& x, Rules rules);
Reals fmin(const Reals& x, const Reals& y, Rules rules);
Reals fmax(const Reals& x, const Reals& y, Rules rules);
Reals fdim(const Reals& x, const Reals& y, Rules rules);
Reals logb(const Reals& x, Rules rules);
Reals ldexp(const Reals& x, const Reals& exponent, Rules rules);
Reals fmod(const Reals& x, const Reals& y, Rules rules);
Reals remainder(const Reals& x, const Reals& y, Rules rules);
Reals floor_mod(const Reals& x, const Reals& y, Rules rules);

// roots.cpp
Reals rsqrt(const Reals& x, Rules rules);
Reals cbrt(const Reals& x, Rules rules);
Reals hypot(const Reals& x, const Reals& y, Rules rules);
Reals rhypot(const Reals& x, const Reals& y, Rules rules);

// exponential.cpp
Reals exp(const Reals& x, Rules rules);
Reals exp2(const Reals& x, Rules rules);
Reals expm1(const Reals& x, Rules rules);
Reals sinh(const Reals& x, Rules rules);
Reals cosh(const Reals& x, Rules rules);
Reals tanh(const Reals& x, Rules rules);
Reals pow(const Reals& x, const Reals& y, Rules rules);
Reals erf(const Reals& x, Rules rules);
Reals erfc(const Reals& x, Rules rules);

// logarithm.cpp
Reals log(const Reals& x, Rules rules);
Reals log2(const Reals& x, Rules rules);
Reals log10(const Reals& x, Rules rules);
Reals log1p(const Reals& x, Rules rules);
Reals asinh(const Reals& x, Rules rules);
Reals acosh(const Reals& x, Rules rules);
Reals atanh(const Reals& x, Rules rules);

// trigonometric.cpp
Reals sin(const Reals& x, Rules rules);
Reals cos(const Reals& x, Rules rules);
Reals tan(const Reals& x, Rules rules);
Reals asin(const Reals& x, Rules rules);
Reals acos(const Reals& x, Rules rules);
Reals atan(const Reals& x, Rules rules);
Reals atan2(const Reals& y, const Reals& x, Rules rules);

// gamma.cpp
Reals tgamma(const Reals& x, Rules rules);
Reals lgamma(const Reals& x, Rules rules);

}  // namespace cubist::polyfill
