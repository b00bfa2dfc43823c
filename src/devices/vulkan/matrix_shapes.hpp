#pragma once

#include <span>

#include "cubist/target.hpp"
#include "devices/vulkan/driver.hpp"

namespace cubist::vulkan {

// The IR gives each unit an equal share of a tile. Vulkan does not promise that, and only a
// running shader can ask, so these are of the drivers that have been seen to do it.
inline constexpr MatrixTiles nvidia_tiles{.size = 16, .byte_depth = 32, .opaque = true};
inline constexpr MatrixTiles lavapipe_tiles{.size = 8, .byte_depth = 8, .opaque = true};

/// Whether the tiles are one of those, and the target has that driver's planes and narrow integers.
bool can_hold_tiles(const Target& target, const MatrixTiles& tiles);

/// Gives the target the tiles and the features that the driver's cooperative matrices allow.
void adopt_matrix_shapes(std::span<const VkCooperativeMatrixPropertiesKHR> offered,
                         VkDriverId driver, bool has_bfloat16, Target& target);

}  // namespace cubist::vulkan
