#pragma once

#include <llvm/IR/Function.h>

namespace cubist::cpu {

/// Cuts long masked loads and gathers into pieces. Where the processor has no such instruction,
/// LLVM loads lane by lane, and takes some 20 times as long to compile twice as many lanes.
void split_masked_loads(llvm::Function& function);

}  // namespace cubist::cpu
