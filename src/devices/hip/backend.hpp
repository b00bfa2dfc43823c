#pragma once

#include "hal/device.hpp"

namespace cubist::hip {

extern const hal::Backend backend;

}  // namespace cubist::hip
