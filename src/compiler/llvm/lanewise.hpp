#pragma once

// Lane-wise operations as LLVM instructions. The operands may be scalars or vectors of any length,
// so the same code serves one unit and a whole plane of them.

#include <llvm/IR/Module.h>

#include "compiler/ir/dialect.hpp"
#include "compiler/llvm/flow.hpp"

namespace cubist::lowering {

llvm::Type* to_llvm(llvm::LLVMContext& context, mlir::Type type);
llvm::Constant* to_llvm(llvm::LLVMContext& context, mlir::TypedAttr constant);

/// The results of an `arith` or `math` operation, or of a routine that LLVM has an instruction
/// for. Throws for any other operation.
Values emit_lanewise(Builder& builder, mlir::Operation* op, llvm::ArrayRef<llvm::Value*> operands);

/// The same for one unit, and also constants and the operations on a vector's lanes.
Values emit_computation(Builder& builder, mlir::Operation* op,
                        llvm::ArrayRef<llvm::Value*> operands);

/// One step of an atomic or a plane operation, never fused with anything.
llvm::Value* combine(Builder& builder, ir::Combiner kind, llvm::Value* a, llvm::Value* b);

/// What leaves the other operand of `combine` unchanged.
llvm::Constant* identity_of(Builder& builder, ir::Combiner kind, mlir::Type type);
/// What an exclusive scan gives its first lane: 0 or 1.
llvm::Constant* empty_scan(Builder& builder, ir::ScanOp scan);

/// The low bits of a 64-bit argument word as `type`.
llvm::Value* from_word(Builder& builder, llvm::Value* word, llvm::Type* type);

}  // namespace cubist::lowering
