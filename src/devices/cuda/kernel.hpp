#pragma once

// From a record to a function in the driver, and its launch.

#include "compiler/llvm/nvptx/target.hpp"
#include "devices/cuda/driver.hpp"
#include "hal/device.hpp"

namespace cubist::cuda {

hal::Compiled compile_kernel(const Connection& connection, const Processor& processor,
                             const trace::Record& record, const Dump& dump);
std::unique_ptr<hal::Kernel> load_kernel(const Connection& connection, std::string_view bytes);

/// The context is current.
void launch_kernel(const Connection& connection, StreamHandle stream, const hal::Kernel& kernel,
                   const hal::Dispatch& dispatch);

}  // namespace cubist::cuda
