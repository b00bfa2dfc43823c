#pragma once

/// @file
/// Device types as host values, for kernels whose types are chosen at launch.

#include <cstddef>
#include <cstdint>
#include <string>

#include "cubist/element.hpp"
#include "cubist/export.hpp"

namespace cubist {

/// The most lanes that a `Vec` has.
CUBIST_LOCAL inline constexpr int max_vector_width = 64;

/// A device type as a host value, like a dtype: `Type{Element::f16, 8}` is `Vec<F16, 8>`. `type_of`
/// gives that of a C++ type, and `x.type()` that of a device value.
struct Type {
  Element element = Element::boolean;  ///< The type of each lane.
  int width = 1;                       ///< The number of lanes; 1 for a scalar.

  /// The scalar type of one lane.
  [[nodiscard]] constexpr Type lane() const { return {element, 1}; }
  /// @{
  /// A copy with one of the two members replaced.
  [[nodiscard]] constexpr Type with_width(int lanes) const { return {element, lanes}; }
  [[nodiscard]] constexpr Type with_element(Element other) const { return {other, width}; }
  /// @}

  /// @{
  /// The kind of the element, whatever the width. `Index` is an unsigned integer, and `Bool` is no
  /// integer.
  [[nodiscard]] constexpr bool is_bool() const { return element == Element::boolean; }
  [[nodiscard]] constexpr bool is_float() const {
    return detail::facts_of(element).kind == detail::ElementKind::floating;
  }
  [[nodiscard]] constexpr bool is_integer() const { return !is_bool() && !is_float(); }
  [[nodiscard]] constexpr bool is_signed_integer() const {
    return detail::facts_of(element).kind == detail::ElementKind::signed_integer;
  }
  /// @}

  /// The size in memory, of all lanes. That of `Index` is the launch's while recording, and 8
  /// elsewhere.
  [[nodiscard]] CUBIST_API std::size_t bytes() const;
  /// As written in a kernel: `F32`, `Vec<U8, 4>`.
  [[nodiscard]] CUBIST_API std::string name() const;

  friend constexpr bool operator==(Type, Type) = default;
};

}  // namespace cubist
