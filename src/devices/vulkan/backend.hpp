#pragma once

#include "hal/device.hpp"

namespace cubist::vulkan {

extern const hal::Backend backend;

}  // namespace cubist::vulkan
