#include "compiler/shader/spirv/profile.hpp"

#include <utility>

namespace cubist::spirv {

Profile least_profile(std::string architecture, Workarounds workarounds) {
  return {{.target = shader::least_target("vulkan", std::move(architecture)),
           .workarounds = workarounds,
           .has_exact_float_operations = true,
           .has_plane_arithmetic = true,
           .has_plane_barrier = true}};
}

bool can_hold_tiles(const Target& target, MatrixTiles tiles) {
  tiles.accumulator_bits = tiles.left_bits = {};
  const bool is_known = (tiles == nvidia_tiles && target.plane_size == 32) ||
                        (tiles == lavapipe_tiles && target.plane_size == 8);
  return is_known && target.guarantees.whole_planes && target.has(Feature::narrow_integers);
}

}  // namespace cubist::spirv
