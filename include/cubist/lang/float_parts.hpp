#pragma once

// The functions of <cmath> that take a float apart and put it together, lane by lane.
// Where <cmath> writes through a pointer, these take a reference.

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

constexpr Element unsigned_element(std::size_t bytes) {
  if (bytes > 2) return bytes == 4 ? Element::u32 : Element::u64;
  return bytes == 2 ? Element::u16 : Element::u8;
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

/// The fraction, of a magnitude in [0.5, 1). Zero, infinity and NaN stay, with an exponent of 0.
template <detail::InFamily<detail::Family::floating> V>
V frexp(const V& x, detail::WithLane<V, I32>& exponent, Location where = Location::current()) {
  exponent = select(isfinite(x, where) & (x != 0), ilogb(x, where) + 1, 0, where);
  return cubist::ldexp(x, -exponent, where);
}

/// The fractional part. It and the whole part have the sign of `x`.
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
  const int step = type.element == Element::tf32 ? 1 << 13 : 1;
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
  const V span = typed(b) - a;
  const V weight = typed(t);
  return select(weight < 0.5, fma(weight, span, a, where), fma(weight - 1, span, b, where), where);
}

}  // namespace cubist
