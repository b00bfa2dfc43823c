#pragma once

#include "hal/device.hpp"

namespace cubist::cpu {

extern const hal::Backend backend;

}  // namespace cubist::cpu
