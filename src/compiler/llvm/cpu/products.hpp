#pragma once

#include "compiler/llvm/cpu/plane.hpp"

namespace cubist::cpu {

/// Emits `op` if it is a packed dot product or an AMX product, and says whether it did.
bool emit_product(Plane& plane, mlir::Operation* op);

/// Of a finished function that uses AMX: configures its tiles on entry, and releases them on
/// return.
void configure_amx(llvm::Function& function);

}  // namespace cubist::cpu
