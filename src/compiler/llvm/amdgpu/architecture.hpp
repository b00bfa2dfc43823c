#pragma once

#include <memory>

#include "compiler/llvm/amdgpu/target.hpp"
#include "compiler/llvm/simt/architecture.hpp"

namespace cubist::amdgpu {

/// AMD's part of the SIMT walker.
std::unique_ptr<simt::Architecture> make_architecture(ir::Kernel kernel, llvm::Function* entry,
                                                      const Processor& processor);

/// Removes the calls that stand for `Architecture::opaque`. It follows the optimiser.
void remove_opaque_calls(llvm::Module& module);

}  // namespace cubist::amdgpu
