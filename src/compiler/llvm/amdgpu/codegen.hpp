#pragma once

#include <string>

#include "base/dump.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/llvm/amdgpu/target.hpp"

namespace cubist::amdgpu {

/// The code object. Its kernel has the name `simt::entry_name`.
std::string generate(ir::Kernel kernel, const Processor& processor, const Dump& dump);

}  // namespace cubist::amdgpu
