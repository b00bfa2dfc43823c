#include "compiler/shader/spirv/profile.hpp"

#include <algorithm>
#include <utility>

namespace cubist::spirv {

Profile least_profile(std::string architecture, Workarounds workarounds) {
  return {{.target = shader::least_target("vulkan", std::move(architecture)),
           .workarounds = workarounds,
           .has_exact_float_operations = true,
           .has_plane_arithmetic = true,
           .has_plane_barrier = true}};
}

bool can_hold_tiles(const Target& target, const MatrixTiles& tiles) {
  const bool has_shape = std::ranges::any_of(matrix_shapes, [&](const MatrixTiles& known) {
    return tiles.size == known.size && tiles.depth == known.depth;
  });
  const bool has_bytes = tiles.byte_depth == tiles.depth || tiles.byte_depth == 2 * tiles.depth ||
                         !target.has(Feature::int8_matrices);
  const int plane = tiles.size == 16 ? 32 : 8;
  return tiles.opaque && has_shape && has_bytes && target.plane_size == plane &&
         (tiles.operand_copies == 1 || tiles.operand_copies == plane / tiles.size) &&
         target.guarantees.whole_planes && target.has(Feature::narrow_integers);
}

}  // namespace cubist::spirv
