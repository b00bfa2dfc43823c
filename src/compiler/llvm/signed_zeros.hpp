#pragma once

#include <llvm/IR/Function.h>

namespace cubist::lowering {

/// Keeps instruction selection from making a minimum or maximum of a select that may meet a zero.
void keep_signed_zeros(llvm::Function& function);

}  // namespace cubist::lowering
