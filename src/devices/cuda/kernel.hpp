#pragma once

// From PTX to a function in the driver, and its launch.

#include "devices/cuda/driver.hpp"
#include "hal/device.hpp"

namespace cubist::cuda {

/// Replaces the PTX with a cubin where that is as fast.
std::unique_ptr<hal::Kernel> load_kernel(const Connection& connection, abi::Binary& binary);

/// The context is current.
void launch_kernel(const Connection& connection, StreamHandle stream, const hal::Kernel& kernel,
                   const hal::Dispatch& dispatch);

}  // namespace cubist::cuda
