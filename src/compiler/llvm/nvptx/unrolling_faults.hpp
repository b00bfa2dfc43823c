#pragma once

#include <string>

#include <llvm/IR/Function.h>

namespace cubist::cuda {

/// Marks `nounroll` the loops that NVIDIA's assembler could miscount. To unroll a loop it
/// multiplies the step, and subtracts the counter from its bound, and lets both overflow.
void forbid_unsafe_unrolling(llvm::Function& function);

/// Moves each of those marks up to the label of its block. The assembler ignores one that follows
/// a second label, and LLVM prints such labels for source lines.
std::string hoist_unrolling_marks(llvm::StringRef ptx);

}  // namespace cubist::cuda
