#pragma once

#include "hal/device.hpp"

namespace cubist::cuda {

extern const hal::Backend backend;

}  // namespace cubist::cuda
