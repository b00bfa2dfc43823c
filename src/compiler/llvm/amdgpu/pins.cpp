#include "compiler/llvm/amdgpu/pins.hpp"

#include <llvm/IR/InlineAsm.h>

namespace cubist::amdgpu {

llvm::Value* pin(lowering::Builder& builder, llvm::Value* value) {
  llvm::Type* type = value->getType();
  llvm::CallInst* call = builder.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(type, type, false), "", "=v,0", true), value);
  call->setOnlyAccessesInaccessibleMemory();
  call->setDoesNotThrow();
  call->setConvergent();
  return call;
}

void clobber_memory(lowering::Builder& builder) {
  builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), false), "",
                                          "~{memory}", true));
}

}  // namespace cubist::amdgpu
