#include "compiler/llvm/nvptx/ptxas_wgmma.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "compiler/llvm/nvptx/assembly.hpp"

namespace cubist::nvptx {
namespace {

using llvm::Value;

llvm::StringRef assembly_of(const Value* value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  if (call == nullptr || !call->isInlineAsm()) return {};
  return llvm::cast<llvm::InlineAsm>(call->getCalledOperand())->getAsmString();
}

/// Whether the loop only hands the value on: by phis, casts, and the operands of its waits.
bool is_unchanged(Value* value, const llvm::Loop& loop, llvm::SmallPtrSetImpl<Value*>& seen) {
  if (loop.isLoopInvariant(value) || !seen.insert(value).second) return true;
  if (llvm::isa<llvm::PHINode, llvm::BitCastInst, llvm::ExtractElementInst, llvm::InsertElementInst,
                llvm::ShuffleVectorInst>(value)) {
    return llvm::all_of(llvm::cast<llvm::User>(value)->operands(),
                        [&](Value* operand) { return is_unchanged(operand, loop, seen); });
  }
  auto* result = llvm::dyn_cast<llvm::ExtractValueInst>(value);
  if (result == nullptr) return false;
  Value* wait = result->getAggregateOperand();
  return assembly_of(wait).starts_with("wgmma.wait_group") &&
         is_unchanged(llvm::cast<llvm::CallInst>(wait)->getArgOperand(result->getIndices()[0]),
                      loop, seen);
}

/// The words of A. They are the last operands, and follow B's descriptor and the predicate.
llvm::iterator_range<llvm::Use*> left_words_of(llvm::CallInst& product) {
  const llvm::StringRef text = assembly_of(&product);
  llvm::Use* predicate = llvm::find_if(
      product.args(), [](const llvm::Use& use) { return use->getType()->isIntegerTy(1); });
  return llvm::make_range(predicate + 2, predicate + 2 + (4 * text.count("}, {")));
}

/// `product` starts a block, which no operand is defined in.
void renew(llvm::Instruction& word, llvm::CallInst& product) {
  const auto uses = llvm::to_vector(llvm::make_pointer_range(word.uses()));
  lowering::Builder builder(&product);
  llvm::CallInst* renewed =
      emit_pure_assembly(builder, word.getType(), "prmt.b32 $0, $1, 0, 0x3210;", "=r,r", {&word});
  llvm::SSAUpdater versions;
  versions.Initialize(word.getType(), "");
  versions.AddAvailableValue(word.getParent(), &word);
  versions.AddAvailableValue(product.getParent(), renewed);
  versions.RewriteUse(renewed->getArgOperandUse(0));
  for (llvm::Use* use : uses) versions.RewriteUseAfterInsertions(*use);
}

}  // namespace

void renew_invariant_wgmma_operands(llvm::Function& function) {
  llvm::SmallVector<llvm::CallInst*> products;
  for (llvm::Instruction& each : llvm::instructions(function)) {
    if (assembly_of(&each).contains("wgmma.mma_async"))
      products.push_back(llvm::cast<llvm::CallInst>(&each));
  }
  if (products.empty()) return;
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  for (llvm::CallInst* product : products) {
    const llvm::Loop* loop = loops.getLoopFor(product->getParent());
    if (loop == nullptr) continue;
    llvm::SmallSetVector<llvm::Instruction*, 32> words;
    for (Value* operand : left_words_of(*product)) {
      llvm::SmallPtrSet<Value*, 8> seen;
      auto* word = llvm::dyn_cast<llvm::Instruction>(operand);
      if (word != nullptr && is_unchanged(word, *loop, seen)) words.insert(word);
    }
    if (words.empty()) continue;
    llvm::SplitBlock(product->getParent(), product, &dominators, &loops);
    for (llvm::Instruction* word : words) renew(*word, *product);
  }
}

}  // namespace cubist::nvptx
