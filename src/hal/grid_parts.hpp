#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "cubist/runtime/grid.hpp"

namespace cubist::hal {

inline std::uint64_t along(Extent extent, unsigned axis) {
  return std::array{extent.x, extent.y, extent.z}[axis];
}

/// Cuts a grid into parts within a driver's limit on each axis, and calls `launch(first, count)`
/// with the position of each part's first cube and its size.
template <class Launch>
void for_each_part(Extent cubes, Extent limit, const Launch& launch) {
  for (std::uint64_t z = 0; z < cubes.z; z += limit.z) {
    for (std::uint64_t y = 0; y < cubes.y; y += limit.y) {
      for (std::uint64_t x = 0; x < cubes.x; x += limit.x) {
        launch(Extent(x, y, z),
               Extent(std::min(cubes.x - x, limit.x), std::min(cubes.y - y, limit.y),
                      std::min(cubes.z - z, limit.z)));
      }
    }
  }
}

}  // namespace cubist::hal
