#pragma once

/// @file
/// The functions of `<cmath>` that take a float apart and put it together, lane by lane. Where
/// `<cmath>` writes through a pointer, these take a reference.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "cubist/lang/math.hpp"
#include "cubist/lang/math_mode.hpp"

namespace cubist {
namespace detail {

/// `x` in a type that holds every exponent exactly.
template <DeviceValue V>
auto widened(const V& x, Location where) {
  const bool is_f64 = x.type().element == Element::f64;
  return cast<Float>(Type{is_f64 ? Element::f64 : Element::f32}, x, where);
}

inline double least_normal(Element element) {
  return std::ldexp(1.0, format_of(element).min_exponent() - 1);
}

}  // namespace detail

/// `x` times two to the power of an integer, rounded once.
template <detail::InFamily<detail::Family::floating> V, class Exponent>
  requires std::is_integral_v<detail::HostType<Exponent>> ||
           (detail::InFamily<Exponent, detail::Family::integer> &&
            detail::ShapeConverts<Exponent, V>)
V ldexp(const V& x, const Exponent& exponent, Location where = Location::current()) {
  const auto wide = detail::widened(x, where);
  const auto scaled = detail::lanewise<std::remove_const_t<decltype(wide)>>(
      detail::Op::ldexp, where, wide, cast<Float>(wide.type(), exponent, where));
  return detail::converted_like(x, detail::Op::cast, scaled, where);
}

/// The same as `ldexp`.
template <DeviceValue V, class Exponent>
V scalbn(const V& x, const Exponent& exponent, Location where = Location::current()) {
  return cubist::ldexp(x, exponent, where);
}

/// `logb` as an `I32`: its least value for 0 and NaN, and its greatest for infinity.
template <detail::InFamily<detail::Family::floating> V>
auto ilogb(const V& x, Location where = Location::current()) {
  return select(isnan(x, where), INT32_MIN,
                cast<I32>(logb(detail::widened(x, where), where), where), where);
}

/// Whether `x` is finite, and neither 0 nor subnormal in its own type.
template <detail::InFamily<detail::Family::floating> V>
auto isnormal(const V& x, Location where = Location::current()) {
  const double least = detail::least_normal(x.type().element);
  return isfinite(x, where) & (fabs(detail::widened(x, where), where) >= least);
}

/// The host's `FP_NAN`, `FP_INFINITE`, `FP_ZERO`, `FP_SUBNORMAL` or `FP_NORMAL`, as an `I32`.
template <detail::InFamily<detail::Family::floating> V>
auto fpclassify(const V& x, Location where = Location::current()) {
  // By its bits, since a device that flushes subnormals compares them equal to 0.
  const Type word{detail::unsigned_element(x.type().lane().bytes())};
  const auto tiny = select((bit_cast(word, x, where) << 1) == 0, FP_ZERO, FP_SUBNORMAL, where);
  const auto finite = select(isnormal(x, where), FP_NORMAL, tiny, where);
  return select(isnan(x, where), FP_NAN, select(isinf(x, where), FP_INFINITE, finite, where),
                where);
}

/// @{
/// `round` and `rint` as an `I64`. Like any cast they saturate, and give 0 for NaN.
template <detail::InFamily<detail::Family::floating> V>
auto lround(const V& x, Location where = Location::current()) {
  return cast<I64>(round(x, where), where);
}
template <detail::InFamily<detail::Family::floating> V>
auto lrint(const V& x, Location where = Location::current()) {
  return cast<I64>(rint(x, where), where);
}
/// @}

/// The length of `{a, b, c}`.
template <class A, class B, class C>
  requires detail::Mixable<detail::Family::floating, A, B, C>
auto hypot(const A& a, const B& b, const C& c, Location where = Location::current()) {
  if constexpr (DeviceValue<A> || DeviceValue<B>) {
    return cubist::hypot(cubist::hypot(a, b, where), c, where);
  } else {
    return cubist::hypot(a, cubist::hypot(b, c, where), where);
  }
}

/// Gives the mantissa, of a magnitude in [0.5, 1), and sets the `I32` exponent. Zero, infinity and
/// NaN stay, with an exponent of 0.
template <detail::InFamily<detail::Family::floating> V>
V frexp(const V& x, detail::WithLane<V, I32>& exponent, Location where = Location::current()) {
  exponent = select(isfinite(x, where) & (x != 0), ilogb(x, where) + 1, 0, where);
  return cubist::ldexp(x, -exponent, where);
}

/// Gives the fractional part, and sets the whole one. Both have the sign of `x`.
template <detail::InFamily<detail::Family::floating> V>
V modf(const V& x, V& whole, Location where = Location::current()) {
  const V value(x, where);  // `whole` may be `x`
  whole = trunc(value, where);
  return copysign(select(isinf(value, where), 0, value - whole, where), value, where);
}

/// The neighbour of `from`, in its own type, in the direction of `toward`.
template <detail::InFamily<detail::Family::floating> V, detail::OperandOf<V> Toward>
V nextafter(const V& from, const Toward& toward, Location where = Location::current()) {
  using detail::Op;
  const StrictMath strict;
  const Type type = from.type();
  const V goal = detail::Access::wrap<V>(detail::make(type, detail::In<V>(toward, where)));
  const V start = select(from == 0, copysign(from, goal, where), from, where);
  const auto bits = bit_cast(Type{detail::unsigned_element(type.lane().bytes())}, start, where);
  const int step = 1 << detail::format_of(type.element).padding_bits;
  const auto outward = (from == 0) | ((from < goal) == (from > 0));
  const V next = detail::converted_like(from, Op::bit_cast,
                                        select(outward, bits + step, bits - step, where), where);
  return select((from < goal) | (from > goal), next, select(from == goal, goal, from + goal, where),
                where);
}

/// `a + t * (b - a)`, exactly `a` at 0 and `b` at 1.
template <class A, class B, class T>
  requires detail::Mixable<detail::Family::floating, A, B, T>
auto lerp(const A& a, const B& b, const T& t, Location where = Location::current()) {
  using V = detail::Common<A, B, T>;
  // Either the ends or the weight may be host numbers, so all three decide the type.
  const auto typed = [&, type = fma(a, b, t, where).type()](const auto& value) {
    return detail::Access::wrap<V>(detail::make(type, detail::In<V>(value, where)));
  };
  const V start = typed(a);
  const V end = typed(b);
  const V weight = typed(t);
  // Between ends of opposite signs the span may overflow, but no partial sum of the terms does.
  const auto crosses = (start < 0) != (end < 0);
  const auto is_near_start = weight < 0.5;
  const V nearer = select(is_near_start, start, end, where);
  const V step = select(is_near_start, weight, weight - 1, where);
  return select(crosses, fma(weight, end, fma(-weight, start, start, where), where),
                fma(step, end - start, nearer, where), where);
}

}  // namespace cubist
