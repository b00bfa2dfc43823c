#include "compiler/llvm/functions.hpp"

#include <llvm/IR/Module.h>

#include "compiler/ir/op_table.hpp"

namespace cubist::lowering {

llvm::Function* Functions::define(ir::Function function, llvm::FunctionType* type, Body body) {
  auto* defined = llvm::Function::Create(type, llvm::Function::InternalLinkage, function.getName(),
                                         b_.GetInsertBlock()->getModule());
  defined->setDoesNotThrow();
  defined->setDoesNotAccessMemory();
  defined->setWillReturn();
  defined->addFnAttr(llvm::Attribute::NoInline);
  if (function->hasAttr(ir::cold_attribute)) defined->addFnAttr(llvm::Attribute::Cold);

  const Builder::InsertPointGuard caller(b_);
  b_.SetInsertPoint(llvm::BasicBlock::Create(b_.getContext(), "", defined));
  b_.SetCurrentDebugLocation({});
  const Values results = body(function, Values(llvm::make_pointer_range(defined->args())));
  b_.CreateAggregateRet(results.data(), results.size());
  return defined;
}

Values Functions::call(ir::CallOp op, const Values& operands, llvm::ArrayRef<llvm::Type*> results,
                       Body body) {
  if (!op.getIsPure()) ir::throw_no_instruction(op);
  llvm::Function* callee = defined_.lookup(op.getCalleeAttr());
  if (callee == nullptr) {
    const auto parameters =
        llvm::map_to_vector(operands, [](llvm::Value* operand) { return operand->getType(); });
    callee = define(
        op.function(),
        llvm::FunctionType::get(llvm::StructType::get(b_.getContext(), results), parameters, false),
        body);
    defined_[op.getCalleeAttr()] = callee;
  }
  llvm::Value* all = b_.CreateCall(callee, operands);
  return llvm::map_to_vector<4>(llvm::seq<unsigned>(results.size()),
                                [&](unsigned k) { return b_.CreateExtractValue(all, k); });
}

}  // namespace cubist::lowering
