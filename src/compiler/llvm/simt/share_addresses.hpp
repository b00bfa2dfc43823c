#pragma once

#include <llvm/IR/Function.h>

namespace cubist::simt {

/// Gives `x[i - 1]`, `x[i]` and `x[i + 1]` one 64-bit address and three constant offsets. LLVM
/// cannot, since a 32-bit `Index` may wrap; it does not know that an access is within its buffer.
void share_addresses(llvm::Function& function);

}  // namespace cubist::simt
