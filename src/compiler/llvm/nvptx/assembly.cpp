#include "compiler/llvm/nvptx/assembly.hpp"

#include <string>

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>

namespace cubist::nvptx {
namespace {

std::string register_class(llvm::Type* type) {
  switch (type->getPrimitiveSizeInBits()) {
    case 1: return "b";
    case 16: return "h";
    case 32: return type->isFloatTy() ? "f" : "r";
    default: return type->isDoubleTy() ? "d" : "l";
  }
}

llvm::CallInst* call_assembly(lowering::Builder& builder, llvm::Type* result,
                              const llvm::Twine& text, llvm::StringRef constraints,
                              llvm::ArrayRef<llvm::Value*> inputs, bool has_effects) {
  const auto types = llvm::map_to_vector(inputs, [](llvm::Value* in) { return in->getType(); });
  llvm::CallInst* call =
      builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(result, types, false),
                                              text.str(), constraints, has_effects),
                         inputs);
  call->setDoesNotThrow();
  return call;
}

}  // namespace

lowering::Values emit_assembly(lowering::Builder& builder, const llvm::Twine& text,
                               const Assembly& operands) {
  llvm::SmallVector<llvm::Type*> results(operands.results);
  for (llvm::Value* value : operands.updated) results.push_back(value->getType());
  llvm::SmallVector<std::string> constraints;
  for (llvm::Type* type : results) constraints.push_back("=&" + register_class(type));

  const llvm::DataLayout& layout = builder.GetInsertBlock()->getDataLayout();
  llvm::SmallVector<llvm::Value*> inputs;
  for (llvm::Value* input : operands.inputs) {
    if (input->getType()->isPointerTy()) {
      input = builder.CreatePtrToInt(input, layout.getIntPtrType(input->getType()));
    }
    constraints.push_back(register_class(inputs.emplace_back(input)->getType()));
  }
  for (const auto [k, value] : llvm::enumerate(operands.updated)) {
    inputs.push_back(value);
    constraints.push_back(std::to_string(operands.results.size() + k));
  }
  constraints.emplace_back("~{memory}");

  llvm::Type* result = builder.getVoidTy();
  if (!results.empty()) {
    result =
        results.size() == 1 ? results[0] : llvm::StructType::get(builder.getContext(), results);
  }
  llvm::CallInst* call =
      call_assembly(builder, result, text, llvm::join(constraints, ","), inputs, true);
  call->setConvergent();
  if (results.empty()) return {};
  return results.size() == 1 ? lowering::Values{call} : members_of(builder, call);
}

llvm::CallInst* emit_pure_assembly(lowering::Builder& builder, llvm::Type* result,
                                   const llvm::Twine& text, llvm::StringRef constraints,
                                   llvm::ArrayRef<llvm::Value*> inputs) {
  llvm::CallInst* call = call_assembly(builder, result, text, constraints, inputs, false);
  call->setDoesNotAccessMemory();
  return call;
}

lowering::Values members_of(lowering::Builder& builder, llvm::Value* structure) {
  lowering::Values members;
  for (unsigned k = 0; k < structure->getType()->getStructNumElements(); ++k)
    members.push_back(builder.CreateExtractValue(structure, k));
  return members;
}

std::string operand_list(std::size_t first, std::size_t count) {
  std::string list;
  for (std::size_t k = first; k < first + count; ++k) {
    list += (k == first ? "$" : ", $") + std::to_string(k);
  }
  return list;
}

std::string ptx_type(llvm::StringRef element) { return element == "I8" ? "s8" : element.lower(); }

}  // namespace cubist::nvptx
