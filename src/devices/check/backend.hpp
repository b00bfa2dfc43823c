#pragma once

#include "hal/device.hpp"

namespace cubist::check {

/// Interprets kernels as they were imported, and reports the user's errors in them.
extern const hal::Backend backend;

}  // namespace cubist::check
