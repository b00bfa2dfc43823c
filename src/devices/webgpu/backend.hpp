#pragma once

#include "hal/device.hpp"

namespace cubist::webgpu {

extern const hal::Backend backend;

}  // namespace cubist::webgpu
