#pragma once

/// @file
/// The functions of `<cmath>` and `<bit>`, with their names and meanings, lane by lane. Outside
/// `FastMath` they are within 4 ULP (`pow` and `tan`: 8), with C's special cases.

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

/// The magnitude of any number. It wraps for the most negative integer.
CUBIST_UNARY(abs, abs, number, detail::LaneOf<V>)
/// @{
/// For any numbers. They propagate NaN, unlike CUDA's `fminf` and `fmaxf`.
CUBIST_BINARY(min, number)
template <class A, class B>
  requires(detail::Mixable<detail::Family::number, A, B> && !detail::UnsignedAndHost<A, B> &&
           !detail::UnsignedAndHost<B, A>)
detail::Common<A, B> max(const A& a, const B& b, Location where = Location::current()) {
  return detail::lanewise<detail::Common<A, B>>(detail::Op::max, where, a, b);
}
/// @}
/// @{
/// `fminf` and `fmaxf`: they ignore a NaN operand.
CUBIST_BINARY(fmin, floating)
CUBIST_BINARY(fmax, floating)
/// @}
/// Python's `%`: the remainder that has the divisor's sign, for integers and floats.
CUBIST_BINARY(floor_mod, number)

/// @cond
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
/// @endcond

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

/// `abs` for floats alone.
CUBIST_UNARY(fabs, abs, floating, detail::LaneOf<V>)
/// The same as `rint`.
CUBIST_UNARY(nearbyint, rint, floating, detail::LaneOf<V>)
/// @{
/// Round to a whole number: down, up, and toward zero.
CUBIST_FLOAT_UNARY(floor)
CUBIST_FLOAT_UNARY(ceil)
CUBIST_FLOAT_UNARY(trunc)
/// @}
/// The nearest whole number. Ties go to even, whatever the host's rounding mode.
CUBIST_FLOAT_UNARY(rint)
/// The nearest whole number. Ties go away from zero.
CUBIST_FLOAT_UNARY(round)
/// The magnitude of `a` with the sign of `b`.
CUBIST_BINARY(copysign, floating)
/// `a - b` if that is positive, and else 0.
CUBIST_BINARY(fdim, floating)
/// @{
/// The exact remainder of `a / b`, with the quotient truncated, or rounded to nearest even.
CUBIST_BINARY(fmod, floating)
CUBIST_BINARY(remainder, floating)
/// @}

/// Correctly rounded, where `Guarantees::exact_division` holds.
CUBIST_FLOAT_UNARY(sqrt)
/// `1 / sqrt(x)`.
CUBIST_FLOAT_UNARY(rsqrt)
/// The cube root, of negative numbers too.
CUBIST_FLOAT_UNARY(cbrt)
/// `sqrt(a * a + b * b)`, without overflow or underflow on the way.
CUBIST_BINARY(hypot, floating)
/// `1 / hypot(a, b)`.
CUBIST_BINARY(rhypot, floating)
/// `a` to the power `b`.
CUBIST_BINARY(pow, floating)
/// @{
/// e and 2 to the power `x`. With `FastMathRules::approximate` they may use the hardware's
/// `ex2.approx`, as `__expf` does.
CUBIST_FLOAT_UNARY(exp)
CUBIST_FLOAT_UNARY(exp2)
/// @}
/// `exp(x) - 1`, accurate near 0.
CUBIST_FLOAT_UNARY(expm1)
/// @{
/// The logarithms to the bases e, 2 and 10. With `FastMathRules::approximate` they may use the
/// hardware's `lg2.approx`, as `__logf` does.
CUBIST_FLOAT_UNARY(log)
CUBIST_FLOAT_UNARY(log2)
CUBIST_FLOAT_UNARY(log10)
/// @}
/// `log(1 + x)`, accurate near 0.
CUBIST_FLOAT_UNARY(log1p)
/// The unbiased exponent of `x`, as a float.
CUBIST_FLOAT_UNARY(logb)
/// @{
/// Of radians. Arguments beyond 2^17 in `F32`, or 2^30 in `F64`, take a slower, exact range
/// reduction. With `FastMathRules::approximate` they may act as `__sinf` and `__cosf`.
CUBIST_FLOAT_UNARY(sin)
CUBIST_FLOAT_UNARY(cos)
CUBIST_FLOAT_UNARY(tan)
/// @}
/// What `sincos` gives.
template <class V>
struct SinCos {
  V sin;  ///< The sine.
  V cos;  ///< The cosine.
};
/// Both for one range reduction: `auto [s, c] = sincos(x);`.
template <detail::InFamily<detail::Family::floating> V>
SinCos<V> sincos(const V& x, Location where = Location::current()) {
  const V angle(x, where);
  return {sin(angle, where), cos(angle, where)};
}
/// @{
/// The inverse trigonometric functions, in radians.
CUBIST_FLOAT_UNARY(asin)
CUBIST_FLOAT_UNARY(acos)
CUBIST_FLOAT_UNARY(atan)
/// @}
/// The angle of the point with y = `a` and x = `b`, from -pi to pi.
CUBIST_BINARY(atan2, floating)
/// @{
/// The hyperbolic functions and their inverses.
CUBIST_FLOAT_UNARY(sinh)
CUBIST_FLOAT_UNARY(cosh)
CUBIST_FLOAT_UNARY(tanh)
CUBIST_FLOAT_UNARY(asinh)
CUBIST_FLOAT_UNARY(acosh)
CUBIST_FLOAT_UNARY(atanh)
/// @}
/// @{
/// The error function, and `1 - erf(x)` without cancellation.
CUBIST_FLOAT_UNARY(erf)
CUBIST_FLOAT_UNARY(erfc)
/// @}
/// @{
/// The gamma function, and the logarithm of its magnitude.
CUBIST_FLOAT_UNARY(tgamma)
CUBIST_FLOAT_UNARY(lgamma)
/// @}

/// @{
/// They give a `Bool` for each lane. They read the bits, and so work under `FastMath` too.
CUBIST_UNARY(isnan, isnan, floating, Bool)
CUBIST_UNARY(isinf, isinf, floating, Bool)
CUBIST_UNARY(isfinite, isfinite, floating, Bool)
CUBIST_UNARY(signbit, signbit, floating, Bool)
/// @}

/// `__mulhi` and `__umulhi`: the high half of the double-width product.
CUBIST_BINARY(mul_hi, integer)
/// @{
/// Saturating arithmetic: the result stops at the type's ends.
CUBIST_BINARY(add_sat, integer)
CUBIST_BINARY(sub_sat, integer)
/// @}
/// @{
/// Rotate the bits of `a` by `b`, which has the same type and is taken modulo its width.
CUBIST_BINARY(rotl, integer)
CUBIST_BINARY(rotr, integer)
/// @}
/// `__brev`, at any width.
CUBIST_UNARY(reverse_bits, reverse_bits, integer, detail::LaneOf<V>)
/// `__popc`: the number of set bits, as a `U32`.
CUBIST_UNARY(popcount, popcount, integer, U32)
/// @{
/// The number of leading (`__clz`) or trailing zeros, as a `U32`. For 0 they are the width.
CUBIST_UNARY(countl_zero, countl_zero, integer, U32)
CUBIST_UNARY(countr_zero, countr_zero, integer, U32)
/// @}
/// `__ffs`: the position of the lowest set bit, counted from 1; 0 for 0.
CUBIST_UNARY(find_first_set, find_first_set, integer, U32)

/// @{
/// The number of leading or trailing set bits, as a `U32`.
template <detail::InFamily<detail::Family::integer> V>
auto countl_one(const V& x, Location where = Location::current()) {
  return countl_zero(~x, where);
}
template <detail::InFamily<detail::Family::integer> V>
auto countr_one(const V& x, Location where = Location::current()) {
  return countr_zero(~x, where);
}
/// @}
/// Whether exactly one bit is set, as in a power of two.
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

/// @cond
// More specialised than their namesakes in std, so that these win under `using namespace std`.
// The empty pack keeps them out of a call like `max<size_t>(a, b)`.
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
#define CUBIST_TEMPLATE template <int..., class Host>
CUBIST_SAME_TYPE_OVERLOADS(Scalar<Host>)
#undef CUBIST_TEMPLATE
#define CUBIST_TEMPLATE         \
  template <class T, int Width> \
    requires(Width != 3)
CUBIST_SAME_TYPE_OVERLOADS(Vec<T, Width>)
#undef CUBIST_TEMPLATE
/// @endcond

}  // namespace cubist

#undef CUBIST_SAME_TYPE_OVERLOADS
#undef CUBIST_BINARY
#undef CUBIST_FLOAT_UNARY
#undef CUBIST_UNARY
