#pragma once

#include <span>

#include "cubist/target.hpp"
#include "devices/vulkan/driver.hpp"

namespace cubist::vulkan {

/// Gives the target the tiles and the features that the driver's cooperative matrices allow. The
/// driver probe then keeps those that work.
void adopt_matrix_shapes(std::span<const VkCooperativeMatrixPropertiesKHR> offered,
                         bool has_bfloat16, Target& target);

}  // namespace cubist::vulkan
