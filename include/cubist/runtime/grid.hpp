#pragma once

/// @file
/// The shape of a launch.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "cubist/export.hpp"
#include "cubist/type.hpp"

namespace cubist {
namespace detail {

[[noreturn]] CUBIST_API void reject_negative_extent(std::int64_t extent);

template <std::integral T>
constexpr std::uint64_t extent(T value) {
  if constexpr (std::is_signed_v<T>) {
    if (value < 0) reject_negative_extent(value);
  }
  return static_cast<std::uint64_t>(value);
}

}  // namespace detail

/// A size in up to three dimensions, like `dim3`.
struct Extent {
  /// @{
  /// The size along each axis.
  std::uint64_t x = 1;
  std::uint64_t y = 1;
  std::uint64_t z = 1;
  /// @}

  /// 1 along each axis.
  constexpr Extent() = default;
  /// A number, `{x, y}` or `{x, y, z}`. Throws for a negative one.
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Extent(X along_x, Y along_y = 1, Z along_z = 1)
      : x(detail::extent(along_x)), y(detail::extent(along_y)), z(detail::extent(along_z)) {}

  /// `x * y * z`.
  [[nodiscard]] constexpr std::uint64_t volume() const { return x * y * z; }
  friend constexpr bool operator==(Extent, Extent) = default;
};

/// The cubes of a launch and the units in each, as in `<<<cubes, units>>>`. Each shape of cube
/// compiles its own kernel.
struct Grid {
  Extent cubes{};  ///< `gridDim`. With a zero, the launch does nothing.
  /// `blockDim`, of at most `Target::max_units` in all. Those of `cover` fit every device, unless
  /// the kernel has shared memory or barriers.
  Extent units{};
};

/// What a launch or a scope must do at least, for its share of the roofline in a profile.
struct Work {
  double bytes = 0;                ///< Read from memory, and written to it.
  double operations = 0;           ///< FLOPs. A multiplication and an addition count as two.
  Element element = Element::f32;  ///< The type whose peak rate applies.
};

namespace detail {

/// A cube of 256 units fills a GPU's multiprocessors, and hides the cost of starting one on a CPU.
constexpr Grid cover(Extent all, Extent cube) {
  const auto cubes = [](std::uint64_t units, std::uint64_t each) {
    return (units / each) + (units % each != 0 ? 1 : 0);
  };
  return {{cubes(all.x, cube.x), cubes(all.y, cube.y), cubes(all.z, cube.z)}, cube};
}

}  // namespace detail

/// A one-dimensional grid of at least `units` units, in cubes of 256.
template <std::integral T>
constexpr Grid cover(T units) {
  return detail::cover(units, 256);
}

/// A grid of at least `width` by `height` units, in cubes of 32 by 8.
template <std::integral X, std::integral Y>
constexpr Grid cover(X width, Y height) {
  return detail::cover({width, height}, {32, 8});
}

/// The same in three dimensions, in cubes of 32 by 4 by 2.
template <std::integral X, std::integral Y, std::integral Z>
constexpr Grid cover(X width, Y height, Z depth) {
  return detail::cover({width, height, depth}, {32, 4, 2});
}

}  // namespace cubist
