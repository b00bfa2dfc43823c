#pragma once

// Operations across a plane, as operations across a vector.

#include "compiler/llvm/cpu/plane.hpp"

namespace cubist::cpu {

/// Emits `op` if it is a ballot, a shuffle, a reduction or a scan, and says whether it was.
bool emit_collective(Plane& plane, mlir::Operation* op);

/// Combines the lanes of `which`, in the order of `cubist.reduce`.
llvm::Value* reduce_lanes(Plane& plane, Mask which, ir::Combiner kind, mlir::Value value);

}  // namespace cubist::cpu
