#pragma once

#include <llvm/IR/Function.h>

namespace cubist::cpu {

/// Respells what LLVM 22's code generator gets wrong. This must follow the optimiser.
///
/// A masked store of one constant lane becomes a plain store. LLVM does the same, but if the value
/// was narrowed just before, it stores the wide element and overwrites the neighbours.
void avoid_llvm_faults(llvm::Function& function);

}  // namespace cubist::cpu
