#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "cubist/element.hpp"
#include "cubist/export.hpp"

namespace cubist {

/// The most lanes that a `Vec` has.
CUBIST_LOCAL inline constexpr int max_vector_width = 64;

/// A device type as a host value: an element and a number of lanes, 1 for a scalar.
struct Type {
  Element element = Element::boolean;
  int width = 1;

  [[nodiscard]] constexpr Type lane() const { return {element, 1}; }
  [[nodiscard]] constexpr Type with_width(int lanes) const { return {element, lanes}; }
  [[nodiscard]] constexpr Type with_element(Element other) const { return {other, width}; }

  [[nodiscard]] constexpr bool is_bool() const { return element == Element::boolean; }
  [[nodiscard]] constexpr bool is_float() const {
    return detail::facts_of(element).kind == detail::ElementKind::floating;
  }
  [[nodiscard]] constexpr bool is_integer() const { return !is_bool() && !is_float(); }
  [[nodiscard]] constexpr bool is_signed_integer() const {
    return detail::facts_of(element).kind == detail::ElementKind::signed_integer;
  }

  /// The size in memory. That of `Index` is the launch's while recording, and 8 elsewhere.
  [[nodiscard]] CUBIST_API std::size_t bytes() const;
  /// As written in a kernel: `F32`, `Vec<U8, 4>`.
  [[nodiscard]] CUBIST_API std::string name() const;

  friend constexpr bool operator==(Type, Type) = default;
};

}  // namespace cubist
