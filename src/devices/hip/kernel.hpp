#pragma once

// From a code object to a function in the runtime, and its launch.

#include "devices/cuda_like/connection.hpp"
#include "hal/device.hpp"

namespace cubist::hip {

std::unique_ptr<hal::Kernel> load_kernel(const cuda_like::Connection& connection,
                                         const abi::Binary& binary);

}  // namespace cubist::hip
