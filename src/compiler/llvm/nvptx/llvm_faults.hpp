#pragma once

#include <llvm/IR/Function.h>

namespace cubist::cuda {

/// Splits each store of a loaded value of 128 bytes or more. LLVM 22's `NVPTXLowerAggrCopies` would
/// make the pair a byte loop at the store, whatever has been written since the load.
void split_wide_copies(llvm::Function& function);

}  // namespace cubist::cuda
