#pragma once

// From a record to a function in this process, and its launch.

#include "compiler/llvm/cpu/target.hpp"
#include "hal/device.hpp"

namespace cubist::cpu {

hal::Compiled compile_kernel(const Processor& processor, const trace::Record& record,
                             const Dump& dump);
std::unique_ptr<hal::Kernel> load_kernel(std::string_view bytes);

/// Returns when every cube has run.
void launch_kernel(const hal::Kernel& kernel, const hal::Dispatch& dispatch);

}  // namespace cubist::cpu
