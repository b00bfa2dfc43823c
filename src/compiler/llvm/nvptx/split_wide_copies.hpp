#pragma once

#include <llvm/IR/Function.h>

namespace cubist::nvptx {

/// Splits each store of a loaded value of 128 bytes or more: `Workaround::split_wide_copies`.
void split_wide_copies(llvm::Function& function);

}  // namespace cubist::nvptx
