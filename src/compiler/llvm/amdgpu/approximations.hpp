#pragma once

#include "compiler/ir/dialect.hpp"
#include "compiler/llvm/flow.hpp"

namespace cubist::amdgpu {

/// The result of a routine of `Feature::approximate_functions`; null for any other.
llvm::Value* emit_approximation(lowering::Builder& builder, ir::RoutineOp routine,
                                llvm::Value* operand);

}  // namespace cubist::amdgpu
