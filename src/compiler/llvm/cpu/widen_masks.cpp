#include "compiler/llvm/cpu/widen_masks.hpp"

#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/llvm/flow.hpp"

namespace cubist::cpu {

void widen_masks(llvm::Function& function, unsigned lanes) {
  lowering::Builder b(function.getContext());
  llvm::Type* narrow = llvm::FixedVectorType::get(b.getInt1Ty(), lanes);
  llvm::Type* wide = llvm::FixedVectorType::get(b.getInt32Ty(), lanes);
  std::vector<llvm::Instruction*> masks;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (instruction.getType() == narrow) masks.push_back(&instruction);
  }

  llvm::DenseMap<llvm::Value*, llvm::Value*> words;
  const auto words_of = [&](llvm::Value* mask) {
    llvm::Value*& known = words[mask];
    if (known != nullptr) return known;
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(mask);
    if (instruction != nullptr) b.SetInsertPoint(instruction->getNextNode());
    return known = b.CreateSExt(mask, wide);
  };
  std::vector<llvm::PHINode*> phis;
  for (llvm::Instruction* mask : masks) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(mask);
    if (phi == nullptr) continue;
    b.SetInsertPoint(phi);
    words[phi] = b.CreatePHI(wide, phi->getNumIncomingValues());
    phis.push_back(phi);
  }
  for (llvm::PHINode* phi : phis) {
    for (const auto [value, from] : llvm::zip_equal(phi->incoming_values(), phi->blocks())) {
      llvm::Value* incoming = words_of(value);
      llvm::cast<llvm::PHINode>(words[phi])->addIncoming(incoming, from);
    }
  }

  for (llvm::Instruction* mask : masks) {
    llvm::DenseMap<llvm::BasicBlock*, llvm::Value*> restored;
    for (llvm::Use* use : llvm::to_vector(llvm::make_pointer_range(mask->uses()))) {
      auto* user = llvm::cast<llvm::Instruction>(use->getUser());
      llvm::BasicBlock* block = user->getParent();
      if (llvm::isa<llvm::PHINode>(user) ||
          (block == mask->getParent() && !llvm::isa<llvm::PHINode>(mask)))
        continue;
      if (!restored.contains(block)) {
        llvm::Value* carried = words_of(mask);
        b.SetInsertPoint(block->getFirstInsertionPt());
        restored[block] = b.CreateIsNeg(carried);
      }
      use->set(restored[block]);
    }
  }
  for (llvm::PHINode* phi : phis) phi->dropAllReferences();
  for (llvm::PHINode* phi : phis) phi->eraseFromParent();
}

}  // namespace cubist::cpu
