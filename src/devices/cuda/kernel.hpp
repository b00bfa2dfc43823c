#pragma once

// From PTX to a function in the driver, and its launch.

#include "devices/cuda/driver.hpp"
#include "devices/cuda_like/connection.hpp"
#include "hal/device.hpp"

namespace cubist::cuda {

using cuda_like::Connection;

/// Replaces the PTX with a cubin where that is as fast.
std::unique_ptr<hal::Kernel> load_kernel(const Connection& connection, abi::Binary& binary);

}  // namespace cubist::cuda
