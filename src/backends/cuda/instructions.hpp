#pragma once

// PTX instructions that LLVM does not select by itself.

#include "ir/dialect.hpp"
#include "lowering/flow.hpp"

namespace cubist::cuda {

/// The result of a routine that PTX has an instruction for; null if LLVM's own lowering serves.
llvm::Value* emit_routine(lowering::Builder& builder, ir::RoutineOp routine, llvm::Value* operand);

}  // namespace cubist::cuda
