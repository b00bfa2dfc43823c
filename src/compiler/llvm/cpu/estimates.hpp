#pragma once

#include <llvm/IR/Function.h>

namespace cubist::cpu {

/// Replaces a fast-math `1 / sqrt(x)` with the processor's estimate and one Newton step, and keeps
/// other divisions exact. This must follow the optimiser.
///
/// LLVM's own steps multiply 0 by infinity where `x` is either, and so give NaN where a GPU gives
/// infinity or 0. With a guard against that, an estimated division is slower than the instruction.
void refine_estimates(llvm::Function& function);

}  // namespace cubist::cpu
