#pragma once

// The functions of <cmath> and <bit>, with their names and meanings, lane by lane.

#include "cubist/lang/cast.hpp"
#include "cubist/lang/scalar.hpp"
#include "cubist/lang/vec.hpp"

#define CUBIST_UNARY(name, op, family, Lane)                                         \
  template <detail::InFamily<detail::Family::family> V>                              \
  detail::WithLane<V, Lane> name(const V& x, Location where = Location::current()) { \
    return detail::lanewise<detail::WithLane<V, Lane>>(detail::Op::op, where, x);    \
  }
#define CUBIST_FLOAT_UNARY(name) CUBIST_UNARY(name, name, floating, detail::LaneOf<V>)
#define CUBIST_BINARY(name, family)                                                         \
  template <class A, class B>                                                               \
    requires detail::Mixable<detail::Family::family, A, B>                                  \
  detail::Common<A, B> name(const A& a, const B& b, Location where = Location::current()) { \
    return detail::lanewise<detail::Common<A, B>>(detail::Op::name, where, a, b);           \
  }

namespace cubist {

/// Wraps for the most negative integer.
CUBIST_UNARY(abs, abs, number, detail::LaneOf<V>)
/// `min` and `max` propagate NaN; `fmin` and `fmax` ignore it.
CUBIST_BINARY(min, number)
template <class A, class B>
  requires(detail::Mixable<detail::Family::number, A, B> && !detail::UnsignedAndHost<A, B> &&
           !detail::UnsignedAndHost<B, A>)
detail::Common<A, B> max(const A& a, const B& b, Location where = Location::current()) {
  return detail::lanewise<detail::Common<A, B>>(detail::Op::max, where, a, b);
}
CUBIST_BINARY(fmin, floating)
CUBIST_BINARY(fmax, floating)
/// The remainder that has the divisor's sign.
CUBIST_BINARY(floor_mod, number)

// These tell the tracer of a literal 0, so that it can refuse `max(i - 1, 0)` on an unsigned type.
template <detail::Unsigned V>
V max(const V& a, const std::type_identity_t<detail::In<V>>& b,
      Location where = Location::current()) {
  return detail::Access::wrap<V>(detail::apply(detail::Op::max, {detail::operand(a, where), b}));
}
template <detail::Unsigned V>
V max(const std::type_identity_t<detail::In<V>>& a, const V& b,
      Location where = Location::current()) {
  return cubist::max(b, a, where);
}
template <detail::Unsigned V>
V max(const V& a, detail::LiteralZero* /*b*/, Location where = Location::current()) {
  return detail::Access::wrap<V>(
      detail::apply(detail::Op::max, {detail::operand(a, where), detail::literal_zero(where)}));
}
template <detail::Unsigned V>
V max(detail::LiteralZero* a, const V& b, Location where = Location::current()) {
  return cubist::max(b, a, where);
}
template <detail::Unsigned V, class High>
  requires detail::Mixable<detail::Family::number, V, High>
auto clamp(const V& x, const std::type_identity_t<detail::In<V>>& low, const High& high,
           Location where = Location::current()) {
  return cubist::min(cubist::max(x, low, where), high, where);
}
template <detail::Unsigned V, class High>
  requires detail::Mixable<detail::Family::number, V, High>
auto clamp(const V& x, detail::LiteralZero* low, const High& high,
           Location where = Location::current()) {
  return cubist::min(cubist::max(x, low, where), high, where);
}

/// `min(max(x, low), high)`, so NaN stays NaN.
template <class X, class Low, class High>
  requires(detail::Mixable<detail::Family::number, X, Low, High> &&
           !detail::UnsignedAndHost<X, Low>)
auto clamp(const X& x, const Low& low, const High& high, Location where = Location::current()) {
  if constexpr (DeviceValue<detail::Common<X, Low>>) {
    return cubist::min(cubist::max(x, low, where), high, where);
  } else {
    return cubist::min(x < low ? low : x, high, where);
  }
}

/// `a * b + c`, rounded once.
template <class A, class B, class C>
  requires detail::Mixable<detail::Family::floating, A, B, C>
auto fma(const A& a, const B& b, const C& c, Location where = Location::current()) {
  return detail::lanewise<detail::Common<A, B, C>>(detail::Op::fma, where, a, b, c);
}

CUBIST_UNARY(fabs, abs, floating, detail::LaneOf<V>)
CUBIST_UNARY(nearbyint, rint, floating, detail::LaneOf<V>)
CUBIST_FLOAT_UNARY(floor)
CUBIST_FLOAT_UNARY(ceil)
CUBIST_FLOAT_UNARY(trunc)
/// Ties go to even, whatever the host's rounding mode.
CUBIST_FLOAT_UNARY(rint)
/// Ties go away from zero.
CUBIST_FLOAT_UNARY(round)
CUBIST_BINARY(copysign, floating)
CUBIST_BINARY(fdim, floating)
CUBIST_BINARY(fmod, floating)
CUBIST_BINARY(remainder, floating)

CUBIST_FLOAT_UNARY(sqrt)
/// `1 / sqrt(x)`.
CUBIST_FLOAT_UNARY(rsqrt)
CUBIST_FLOAT_UNARY(cbrt)
CUBIST_BINARY(hypot, floating)
/// `1 / hypot(a, b)`.
CUBIST_BINARY(rhypot, floating)
CUBIST_BINARY(pow, floating)
CUBIST_FLOAT_UNARY(exp)
CUBIST_FLOAT_UNARY(exp2)
CUBIST_FLOAT_UNARY(expm1)
CUBIST_FLOAT_UNARY(log)
CUBIST_FLOAT_UNARY(log2)
CUBIST_FLOAT_UNARY(log10)
CUBIST_FLOAT_UNARY(log1p)
CUBIST_FLOAT_UNARY(logb)
CUBIST_FLOAT_UNARY(sin)
CUBIST_FLOAT_UNARY(cos)
CUBIST_FLOAT_UNARY(tan)
CUBIST_FLOAT_UNARY(asin)
CUBIST_FLOAT_UNARY(acos)
CUBIST_FLOAT_UNARY(atan)
CUBIST_BINARY(atan2, floating)
CUBIST_FLOAT_UNARY(sinh)
CUBIST_FLOAT_UNARY(cosh)
CUBIST_FLOAT_UNARY(tanh)
CUBIST_FLOAT_UNARY(asinh)
CUBIST_FLOAT_UNARY(acosh)
CUBIST_FLOAT_UNARY(atanh)
CUBIST_FLOAT_UNARY(erf)
CUBIST_FLOAT_UNARY(erfc)
CUBIST_FLOAT_UNARY(tgamma)
CUBIST_FLOAT_UNARY(lgamma)

CUBIST_UNARY(isnan, isnan, floating, Bool)
CUBIST_UNARY(isinf, isinf, floating, Bool)
CUBIST_UNARY(isfinite, isfinite, floating, Bool)
CUBIST_UNARY(signbit, signbit, floating, Bool)

/// The high half of the double-width product.
CUBIST_BINARY(mul_hi, integer)
CUBIST_BINARY(add_sat, integer)
CUBIST_BINARY(sub_sat, integer)
/// The count has the value's type, and is taken modulo its width.
CUBIST_BINARY(rotl, integer)
CUBIST_BINARY(rotr, integer)
CUBIST_UNARY(reverse_bits, reverse_bits, integer, detail::LaneOf<V>)
CUBIST_UNARY(popcount, popcount, integer, U32)
/// The zero counts of 0 are the width.
CUBIST_UNARY(countl_zero, countl_zero, integer, U32)
CUBIST_UNARY(countr_zero, countr_zero, integer, U32)
/// The position of the lowest set bit, counted from 1; 0 for 0.
CUBIST_UNARY(find_first_set, find_first_set, integer, U32)

template <detail::InFamily<detail::Family::integer> V>
auto countl_one(const V& x, Location where = Location::current()) {
  return countl_zero(~x, where);
}
template <detail::InFamily<detail::Family::integer> V>
auto countr_one(const V& x, Location where = Location::current()) {
  return countr_zero(~x, where);
}
template <detail::InFamily<detail::Family::integer> V>
auto has_single_bit(const V& x, Location where = Location::current()) {
  return popcount(x, where) == 1;
}
/// The number of bits that `x` needs; 0 for 0.
template <detail::InFamily<detail::Family::integer> V>
auto bit_width(const V& x, Location where = Location::current()) {
  return (x.type().lane().bytes() * 8) - countl_zero(x, where);
}
/// The highest set bit; 0 for 0.
template <detail::InFamily<detail::Family::integer> V>
V bit_floor(const V& x, Location where = Location::current()) {
  const V zeros = detail::converted_like(x, detail::Op::cast, countl_zero(x, where), where);
  return x & (1 << (~zeros & static_cast<int>((x.type().lane().bytes() * 8) - 1)));
}
/// The least power of two that is not below the bits of `x`; 0 if the type has none.
template <detail::InFamily<detail::Family::integer> V>
V bit_ceil(const V& x, Location where = Location::current()) {
  return select((x >> 1) == 0, 1, cubist::bit_floor(x - 1, where) << 1, where);
}

// More specialised than their namesakes in std, so that these win under `using namespace std`.
#define CUBIST_SAME_TYPE_OVERLOADS(...)                                           \
  CUBIST_TEMPLATE __VA_ARGS__ min(const __VA_ARGS__& a, const __VA_ARGS__& b,     \
                                  Location where = Location::current()) {         \
    return detail::lanewise<__VA_ARGS__>(detail::Op::min, where, a, b);           \
  }                                                                               \
  CUBIST_TEMPLATE __VA_ARGS__ max(const __VA_ARGS__& a, const __VA_ARGS__& b,     \
                                  Location where = Location::current()) {         \
    return detail::lanewise<__VA_ARGS__>(detail::Op::max, where, a, b);           \
  }                                                                               \
  CUBIST_TEMPLATE __VA_ARGS__ clamp(const __VA_ARGS__& x, const __VA_ARGS__& low, \
                                    const __VA_ARGS__& high,                      \
                                    Location where = Location::current()) {       \
    return cubist::min(cubist::max(x, low, where), high, where);                  \
  }
#define CUBIST_TEMPLATE template <class Host>
CUBIST_SAME_TYPE_OVERLOADS(Scalar<Host>)
#undef CUBIST_TEMPLATE
#define CUBIST_TEMPLATE template <class T, int Width>
CUBIST_SAME_TYPE_OVERLOADS(Vec<T, Width>)
#undef CUBIST_TEMPLATE

}  // namespace cubist

#undef CUBIST_SAME_TYPE_OVERLOADS
#undef CUBIST_BINARY
#undef CUBIST_FLOAT_UNARY
#undef CUBIST_UNARY
