#include "devices/vulkan/matrix_shapes.hpp"

#include <algorithm>
#include <utility>

#include "compiler/shader/spirv/profile.hpp"

namespace cubist::vulkan {

void adopt_matrix_shapes(std::span<const VkCooperativeMatrixPropertiesKHR> offered,
                         VkDriverId driver, bool has_bfloat16, Target& target) {
  const bool is_nvidia = driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
  const MatrixTiles tiles = is_nvidia ? spirv::nvidia_tiles : spirv::lavapipe_tiles;
  if ((!is_nvidia && driver != VK_DRIVER_ID_MESA_LLVMPIPE) || !spirv::can_hold_tiles(target, tiles))
    return;

  const auto offers = [&](VkComponentTypeKHR factor, VkComponentTypeKHR sum, int depth) {
    return std::ranges::any_of(offered, [&](const VkCooperativeMatrixPropertiesKHR& one) {
      return std::cmp_equal(one.MSize, tiles.size) && std::cmp_equal(one.NSize, tiles.size) &&
             std::cmp_equal(one.KSize, depth) && one.AType == factor && one.BType == factor &&
             one.CType == sum && one.ResultType == sum && one.saturatingAccumulation == VK_FALSE &&
             one.scope == VK_SCOPE_SUBGROUP_KHR;
    });
  };
  if (!offers(VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR, tiles.size)) return;
  target.matrix_tiles = tiles;
  target.features.add(Feature::f16_matrices);
  if (has_bfloat16 &&
      offers(VK_COMPONENT_TYPE_BFLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR, tiles.size)) {
    target.features.add(Feature::bf16_matrices);
  }
  if (offers(VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT32_KHR, tiles.byte_depth) &&
      offers(VK_COMPONENT_TYPE_UINT8_KHR, VK_COMPONENT_TYPE_UINT32_KHR, tiles.byte_depth)) {
    target.features.add(Feature::int8_matrices);
  }
}

}  // namespace cubist::vulkan
