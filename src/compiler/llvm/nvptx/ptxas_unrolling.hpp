#pragma once

#include <string>

#include <llvm/IR/Function.h>

namespace cubist::nvptx {

/// Marks `nounroll` the loops that ptxas could miscount: `Workaround::forbid_unsafe_unrolling`.
void forbid_unsafe_unrolling(llvm::Function& function);

/// Moves each of those marks up to the label of its block. ptxas ignores one that follows a second
/// label, and LLVM prints such labels for source lines.
std::string hoist_unrolling_marks(llvm::StringRef ptx);

}  // namespace cubist::nvptx
