#pragma once

#include <llvm/IR/Function.h>

namespace cubist::nvptx {

/// Extends loaded bytes and halves where that is free. It follows the optimiser, which narrows
/// them.
void widen_narrow_integers(llvm::Function& function);

}  // namespace cubist::nvptx
