#pragma once

/// @file
/// `std::numeric_limits` of the device types.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "cubist/detail/operand.hpp"

// NOLINTBEGIN(readability-identifier-naming): the standard's names
// clang-format off
#define CUBIST_LIMITS(X)                                                                   \
  X(min) X(max) X(lowest) X(denorm_min) X(epsilon) X(round_error) X(infinity) X(quiet_NaN) \
  X(signaling_NaN)
// clang-format on

namespace cubist::detail {

#define CUBIST_ENUMERATOR(name) name,
enum class Limit { CUBIST_LIMITS(CUBIST_ENUMERATOR) };
#undef CUBIST_ENUMERATOR

CUBIST_API Handle limit(Limit which, Type type, Location where);

/// It lacks `digits` and `digits10`, because the launch chooses the width.
template <>
struct ConstantsOf<Element::index> {
  static constexpr bool is_specialized = true, is_integer = true, is_exact = true;
  static constexpr bool is_bounded = true, is_modulo = true, is_signed = false, is_iec559 = false;
  static constexpr bool has_infinity = false, has_quiet_NaN = false, has_signaling_NaN = false;
  static constexpr int radix = 2;
};

template <class Host>
struct LaneConstants : std::numeric_limits<Host> {};
template <Element E>
struct LaneConstants<DeviceOnly<E>> : ConstantsOf<E> {};
template <>
struct LaneConstants<IndexHost> : ConstantsOf<Element::index> {};
template <Family F>
struct LaneConstants<AnyOf<F>> {
  static constexpr bool is_specialized = true;
};

template <class V, class Host>
struct DeviceLimits : LaneConstants<Host> {
#define CUBIST_LIMIT(name)                                                                       \
  static V name(Location where = Location::current()) {                                          \
    static_assert(FixedType<V>,                                                                  \
                  "the launch chooses this type, so pass it: std::numeric_limits<Float>::" #name \
                  "(x.type())");                                                                 \
    return Access::wrap<V>(limit(Limit::name, complete<V>({}, where), where));                   \
  }                                                                                              \
  static V name(Type type, Location where = Location::current())                                 \
    requires(!FixedType<V>)                                                                      \
  {                                                                                              \
    return Access::wrap<V>(limit(Limit::name, complete<V>(type, where), where));                 \
  }
  CUBIST_LIMITS(CUBIST_LIMIT)
#undef CUBIST_LIMIT
};

}  // namespace cubist::detail
// NOLINTEND(readability-identifier-naming)

// NOLINTBEGIN(bugprone-std-namespace-modification): the standard allows these specialisations
/// The standard's members, whose functions give device values: `std::numeric_limits<F32>::max()`. A
/// type chosen at launch is passed: `std::numeric_limits<Float>::max(x.type())`. `Index` has no
/// `digits`.
template <class Host>
class std::numeric_limits<cubist::Scalar<Host>>
    : public cubist::detail::DeviceLimits<cubist::Scalar<Host>, Host> {};

/// The limits in every lane. A vector without a width has those of its lanes, which broadcast.
template <class Host, int Width>
class std::numeric_limits<cubist::Vec<cubist::Scalar<Host>, Width>>
    : public cubist::detail::DeviceLimits<
          std::conditional_t<Width == cubist::dynamic_width, cubist::Scalar<Host>,
                             cubist::Vec<cubist::Scalar<Host>, Width>>,
          Host> {};

/// The limits of `T`, as host values.
template <class T>
class std::numeric_limits<cubist::Comptime<T>> : public std::numeric_limits<T> {};
// NOLINTEND(bugprone-std-namespace-modification)
