#pragma once

#include "devices/vulkan/report.hpp"

namespace cubist::vulkan {

/// Clears the features that a device made with `request` does not have.
void keep_enabled(Report& report, const VkDeviceCreateInfo& request);

}  // namespace cubist::vulkan
