#pragma once

#include <cstddef>
#include <string>

#include "compiler/shader/profile.hpp"

namespace cubist::spirv {

/// The execution modes that a device takes for floats of one width.
struct FloatControls {
  bool keeps_subnormals = false;
  bool keeps_special_values = false;
  bool rounds_to_even = false;
};

/// All that the generator knows of a device.
struct Profile : shader::Profile {
  std::size_t max_push_bytes = 128;
  FloatControls f16{};
  FloatControls f32{};
  FloatControls f64{};
  bool has_independent_rounding = false;  ///< Whether each width may have its own mode.
  bool has_fma_instruction = false;       ///< `VK_KHR_shader_fma`.
};

/// What every device with Vulkan 1.2 has. Its target has no plane size or limit on units.
Profile least_profile(std::string architecture, Workarounds workarounds);

// The IR gives each unit an equal share of a cooperative matrix. Vulkan does not promise that, and
// only a running shader can ask, so these are of the drivers that have been seen to do it.
inline constexpr MatrixTiles nvidia_tiles{.size = 16, .byte_depth = 32, .opaque = true};
inline constexpr MatrixTiles lavapipe_tiles{.size = 8, .byte_depth = 8, .opaque = true};

/// Whether the tiles are one of those, and the target has that driver's planes and narrow integers.
bool can_hold_tiles(const Target& target, MatrixTiles tiles);

}  // namespace cubist::spirv
