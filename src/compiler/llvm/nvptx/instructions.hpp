#pragma once

// PTX instructions that LLVM does not select by itself.

#include "compiler/ir/dialect.hpp"
#include "compiler/llvm/flow.hpp"
#include "compiler/llvm/memory.hpp"

namespace cubist::nvptx {

/// The result of a routine that PTX has an instruction for; null if LLVM's own lowering serves.
llvm::Value* emit_routine(lowering::Builder& builder, ir::RoutineOp routine, llvm::Value* operand);

/// The same value, made opaque to LLVM. It costs no instruction.
llvm::Value* emit_opaque(lowering::Builder& builder, llvm::Value* value);

/// Adds to an f32 in global memory, keeping the subnormals that the instruction for it flushes.
llvm::Value* emit_exact_atomic_add(lowering::Builder& builder, llvm::Value* address,
                                   llvm::Value* value, lowering::Ordering ordering);

}  // namespace cubist::nvptx
