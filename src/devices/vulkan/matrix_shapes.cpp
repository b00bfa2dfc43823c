#include "devices/vulkan/matrix_shapes.hpp"

#include <algorithm>
#include <utility>

#include "compiler/shader/spirv/profile.hpp"

namespace cubist::vulkan {

void adopt_matrix_shapes(std::span<const VkCooperativeMatrixPropertiesKHR> offered,
                         bool has_bfloat16, Target& target) {
  const auto offers = [&](VkComponentTypeKHR factor, VkComponentTypeKHR sum, int size, int depth) {
    return std::ranges::any_of(offered, [&](const VkCooperativeMatrixPropertiesKHR& one) {
      return std::cmp_equal(one.MSize, size) && std::cmp_equal(one.NSize, size) &&
             std::cmp_equal(one.KSize, depth) && one.AType == factor && one.BType == factor &&
             one.CType == sum && one.ResultType == sum && one.saturatingAccumulation == VK_FALSE &&
             one.scope == VK_SCOPE_SUBGROUP_KHR;
    });
  };
  const auto has_floats = [&](VkComponentTypeKHR factor, const MatrixTiles& tiles) {
    return offers(factor, VK_COMPONENT_TYPE_FLOAT32_KHR, tiles.size, tiles.depth);
  };
  const auto* tiles = std::ranges::find_if(spirv::matrix_shapes, [&](const MatrixTiles& each) {
    return has_floats(VK_COMPONENT_TYPE_FLOAT16_KHR, each) && spirv::can_hold_tiles(target, each);
  });
  if (tiles == spirv::matrix_shapes.end()) return;
  target.matrix_tiles = *tiles;
  target.features.add(Feature::f16_matrices);
  if (has_bfloat16 && has_floats(VK_COMPONENT_TYPE_BFLOAT16_KHR, *tiles))
    target.features.add(Feature::bf16_matrices);
  for (const int depth : {2 * tiles->depth, tiles->depth}) {
    if (offers(VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT32_KHR, tiles->size, depth) &&
        offers(VK_COMPONENT_TYPE_UINT8_KHR, VK_COMPONENT_TYPE_UINT32_KHR, tiles->size, depth)) {
      target.matrix_tiles.byte_depth = depth;
      return target.features.add(Feature::int8_matrices);
    }
  }
}

}  // namespace cubist::vulkan
