#pragma once

/// @file
/// Shapes and strides on the host.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "cubist/export.hpp"
#include "cubist/location.hpp"
#include "cubist/runtime/buffer.hpp"

namespace cubist {

/// The most axes that a tensor has.
CUBIST_LOCAL inline constexpr int max_rank = 8;

namespace detail {

// These call `reject`, which inside a kernel returns. They count negative axes from the end.
CUBIST_API void reject_negative(std::int64_t value, const char* what, Location where);
[[nodiscard]] CUBIST_API bool require_axis(int& axis, int rank, Location where);
[[nodiscard]] CUBIST_API bool require_permutation(std::vector<int>& order, int rank,
                                                  Location where);

template <std::integral T>
std::uint64_t non_negative(T value, const char* what, Location where = {}) {
  if constexpr (std::is_signed_v<T>) {
    if (value < 0) reject_negative(value, what, where);
  }
  return static_cast<std::uint64_t>(value);
}

}  // namespace detail

/// A host number for each axis of a tensor: its shape or its strides. It holds up to `max_rank` of
/// them, and throws `ErrorKind::invalid_argument` for a negative one.
class CUBIST_API Dimensions {
 public:
  /// No axes: the shape of a scalar.
  Dimensions() = default;
  /// From integers of any types: `{rows, columns}`.
  template <std::integral First, std::integral... Rest>
  Dimensions(First first, Rest... rest) {
    push_back(first);
    (push_back(rest), ...);
  }
  /// From any range of integers.
  template <class Range>
    requires std::integral<detail::RangeElement<const Range>>
  Dimensions(const Range& numbers) {
    for (const auto number : numbers) push_back(number);
  }

  /// Adds a last axis.
  template <std::integral T>
  void push_back(T number) {
    append(detail::non_negative(number, "an extent or a stride"));
  }

  /// The number of axes.
  [[nodiscard]] int rank() const { return static_cast<int>(rank_); }
  /// The number of an axis, counted from 0, or from -1 for the last. Throws if there is no such
  /// axis.
  std::uint64_t operator[](int axis) const;
  std::uint64_t& operator[](int axis);
  /// @{
  /// Iterators over the numbers.
  [[nodiscard]] const std::uint64_t* begin() const { return numbers_.data(); }
  [[nodiscard]] const std::uint64_t* end() const { return numbers_.data() + rank_; }
  /// @}
  /// As it is written: `{4, 8}`.
  [[nodiscard]] std::string to_string() const;

  friend bool operator==(const Dimensions&, const Dimensions&) = default;

 private:
  void append(std::uint64_t number);
  [[nodiscard]] std::size_t checked(int axis) const;

  std::array<std::uint64_t, max_rank> numbers_{};
  std::size_t rank_ = 0;
};

}  // namespace cubist
