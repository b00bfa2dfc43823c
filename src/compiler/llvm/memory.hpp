#pragma once

// Memory operations of one unit, as LLVM instructions.

#include <llvm/IR/GlobalVariable.h>

#include "compiler/ir/dialect.hpp"
#include "compiler/llvm/flow.hpp"

namespace cubist::lowering {

/// The address of element `index` of type `element`. A vector of indices gives a vector.
llvm::Value* address_of(Builder& builder, llvm::Value* base, mlir::Type element,
                        llvm::Value* index);
llvm::Align alignment_of(mlir::Value memory, mlir::Type element);

llvm::GlobalVariable* emit_table(Builder& builder, ir::TableOp table, unsigned address_space);

struct Ordering {
  llvm::AtomicOrdering order;
  llvm::SyncScope::ID scope = llvm::SyncScope::System;
};
llvm::AtomicOrdering to_llvm(ir::Order order);

/// With the meaning of `cubist.atomic` and `cubist.compare_exchange`, less the guard.
llvm::Value* emit_atomic(Builder& builder, ir::Combiner kind, llvm::Value* address,
                         llvm::Value* value, Ordering ordering);
llvm::Value* emit_compare_exchange(Builder& builder, llvm::Value* address, llvm::Value* expected,
                                   llvm::Value* desired, Ordering ordering);

}  // namespace cubist::lowering
