#pragma once

#include <llvm/IR/Function.h>

#include "compiler/workarounds/workarounds.hpp"

namespace cubist::amdgpu {

/// Hides the patterns that LLVM's code generator miscompiles. It follows the optimiser.
void rewrite_for_llvm(llvm::Function& function, Workarounds workarounds);

}  // namespace cubist::amdgpu
