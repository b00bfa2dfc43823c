#pragma once

// From an object file to a function in this process, and its launch.

#include "base/parallel.hpp"
#include "hal/device.hpp"

namespace cubist::cpu {

/// A long kernel spills its registers to the stack, a whole plane for each value.
inline constexpr std::size_t kernel_stack_bytes = std::size_t{1} << 20U;

std::unique_ptr<hal::Kernel> load_kernel(const abi::Binary& binary);

/// Returns when every cube has run.
void launch_kernel(base::Team& team, const hal::Kernel& kernel, const hal::Dispatch& dispatch);

}  // namespace cubist::cpu
