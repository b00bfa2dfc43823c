#pragma once

#include <llvm/IR/Function.h>

namespace cubist::cpu {

/// For a processor without mask registers: carries each mask of `lanes` lanes from block to block
/// as 32-bit words. LLVM would pack it into narrower lanes at one end and unpack it at the other.
/// This must follow the optimiser, which would undo it.
void widen_masks(llvm::Function& function, unsigned lanes);

}  // namespace cubist::cpu
