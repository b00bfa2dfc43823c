#pragma once

// The axes of space, which follow those of the batch and the channels.

#include "kernels/dispatch/checks.hpp"

namespace cubist::kernels {

/// Kernels count positions in space as `I32`, since padding makes them negative.
inline constexpr std::uint64_t longest_space = 1U << 30U;

/// An option that has a number for each of `axes`, or one for all.
inline Dimensions for_each_axis(const Checker& check, std::string_view name,
                                const Dimensions& given, int axes, std::uint64_t least) {
  Dimensions all;
  for (int axis = 0; axis < axes && (given.rank() == 1 || given.rank() == axes); ++axis) {
    const std::uint64_t number = given[given.rank() == 1 ? 0 : axis];
    if (number >= least && number <= longest_space) all.push_back(number);
  }
  if (all.rank() != axes) {
    check.refuse("the " + std::string(name) + " is " + given.to_string() +
                 ", but must be one number from " + std::to_string(least) +
                 " to 2^30, or one for each of " + std::to_string(axes) + " axes");
  }
  return all;
}

}  // namespace cubist::kernels
