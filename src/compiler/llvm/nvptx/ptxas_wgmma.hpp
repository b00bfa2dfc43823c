#pragma once

#include <llvm/IR/Function.h>

namespace cubist::nvptx {

/// Rewrites in place, just before a wgmma, each register operand that its loop leaves unchanged. So
/// ptxas sees that it is live around the loop.
void renew_invariant_wgmma_operands(llvm::Function& function);

}  // namespace cubist::nvptx
