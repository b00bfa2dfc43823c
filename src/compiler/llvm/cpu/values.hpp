#pragma once

#include "compiler/llvm/cpu/plane.hpp"

namespace cubist::cpu {

/// Emits an operation that only computes: arithmetic, or work on a vector's lanes. The result is
/// uniform or strided wherever the operands allow.
void emit_computation(Plane& plane, mlir::Operation* op);

}  // namespace cubist::cpu
