#pragma once

#include <llvm/IR/Function.h>

namespace cubist::cuda {

/// Marks `nounroll` the loops that NVIDIA's assembler could miscount. To unroll a loop it
/// multiplies the step, and subtracts the counter from its bound, and lets both overflow.
void forbid_unsafe_unrolling(llvm::Function& function);

}  // namespace cubist::cuda
