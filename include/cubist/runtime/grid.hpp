#pragma once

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

/// A size in up to three dimensions: a number, `{x, y}` or `{x, y, z}`.
struct Extent {
  std::uint64_t x = 1;
  std::uint64_t y = 1;
  std::uint64_t z = 1;

  constexpr Extent() = default;
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Extent(X along_x, Y along_y = 1, Z along_z = 1)
      : x(detail::extent(along_x)), y(detail::extent(along_y)), z(detail::extent(along_z)) {}

  [[nodiscard]] constexpr std::uint64_t volume() const { return x * y * z; }
  friend constexpr bool operator==(Extent, Extent) = default;
};

/// The cubes of a launch, and the units in each. Each shape of cube compiles its own kernel.
struct Grid {
  Extent cubes{};
  Extent units{};
};

/// What a launch or a scope must do at least, for its share of the roofline in a profile.
struct Work {
  double bytes = 0;
  double operations = 0;
  Element element = Element::f32;
};

/// A one-dimensional grid of at least `units` units.
template <std::integral T>
constexpr Grid cover(T units) {
  // Fills a GPU's multiprocessors, and hides the cost of starting a cube on a CPU.
  constexpr std::uint64_t cube = 256;
  const std::uint64_t count = detail::extent(units);
  return {.cubes = (count / cube) + (count % cube != 0 ? 1 : 0), .units = cube};
}

}  // namespace cubist
