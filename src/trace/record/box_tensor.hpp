#pragma once

#include <array>
#include <cstdint>

#include "cubist/detail/async_shapes.hpp"

namespace cubist::trace {

/// A tensor as a TMA tensor map of one box shape describes it, in terms of a launch's arguments. It
/// is plain bytes.
struct BoxTensor {
  /// A constant, or the scalar argument with this number.
  struct Number {
    std::uint32_t value = 0;
    std::uint32_t is_argument = 0;

    friend bool operator==(Number, Number) = default;
  };
  template <class T>
  using Axes = std::array<T, detail::max_box_rank>;

  std::uint32_t buffer = 0;
  std::uint32_t is_stored = 0;
  std::uint32_t rank = 0;
  std::uint32_t element_bytes = 0;
  std::uint32_t swizzle_bytes = 0;
  Axes<std::uint32_t> box{};
  Axes<Number> extents{};
  Axes<Number> strides{};

  friend bool operator==(const BoxTensor&, const BoxTensor&) = default;
};

}  // namespace cubist::trace
