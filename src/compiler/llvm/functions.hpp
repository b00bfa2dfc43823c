#pragma once

// The private functions of a kernel's module, as LLVM functions.

#include "compiler/ir/kernel.hpp"
#include "compiler/llvm/flow.hpp"

namespace cubist::lowering {

class Functions {
 public:
  /// Emits a function's block at the builder's position, and gives its results.
  using Body = llvm::function_ref<Values(ir::Function function, const Values& parameters)>;

  explicit Functions(Builder& builder) : b_(builder) {}

  /// The first call of a function defines it, for the types of its `operands`.
  Values call(ir::CallOp op, const Values& operands, llvm::ArrayRef<llvm::Type*> results,
              Body body);

 private:
  llvm::Function* define(ir::Function function, llvm::FunctionType* type, Body body);

  Builder& b_;
  llvm::DenseMap<mlir::Attribute, llvm::Function*> defined_;
};

}  // namespace cubist::lowering
