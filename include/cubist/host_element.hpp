#pragma once

/// @file
/// The host's element types.

#include <type_traits>

#include "cubist/small_float.hpp"
#include "cubist/type.hpp"

namespace cubist {
namespace detail {

template <class T>
inline constexpr bool is_small_float = false;
template <Element Format, class Bits>
inline constexpr bool is_small_float<SmallFloat<Format, Bits>> = true;

}  // namespace detail

/// A host type that a buffer can hold: `bool`, a built-in number of up to 8 bytes, or a
/// `SmallFloat`.
template <class T>
concept HostElement = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || detail::is_small_float<T>;

namespace detail {

template <HostElement T>
consteval Element host_element() {
  using enum Element;
  if constexpr (is_small_float<T>) {
    return T::format;
  } else if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? f32 : f64;
  } else {
    return integer_element(sizeof(T), std::is_signed_v<T>);
  }
}

template <class T>
struct StaticType {
  static constexpr Type value = T::static_type();
};
template <HostElement T>
struct StaticType<T> {
  static constexpr Type value{host_element<T>()};
};

}  // namespace detail

/// The `Type` of a host element or a fixed device type: `type_of<float>`, `type_of<Vec<F32, 4>>`.
template <class T>
CUBIST_LOCAL inline constexpr Type type_of = detail::StaticType<std::remove_cv_t<T>>::value;

}  // namespace cubist
