#pragma once

#include <array>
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

/// The shapes of cooperative matrix that a `PlaneMatrix` can be made of, the best first: that of
/// NVIDIA and AMD, that of Intel's Arc A, and lavapipe's.
inline constexpr std::array matrix_shapes{MatrixTiles{.size = 16, .depth = 16, .opaque = true},
                                          MatrixTiles{.size = 8, .depth = 16, .opaque = true},
                                          MatrixTiles{.size = 8, .depth = 8, .opaque = true}};

/// Whether the tiles have one of those shapes, and the target has narrow integers and planes that
/// divide them.
bool can_hold_tiles(const Target& target, const MatrixTiles& tiles);

}  // namespace cubist::spirv
