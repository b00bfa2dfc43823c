#include "compiler/llvm/nvptx/split_wide_copies.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

namespace cubist::nvptx {

void split_wide_copies(llvm::Function& function) {
  constexpr unsigned piece_bytes = 64;
  constexpr unsigned piece_words = piece_bytes / 4;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store == nullptr || !llvm::isa<llvm::LoadInst>(store->getValueOperand())) continue;
    llvm::Value* value = store->getValueOperand();
    const unsigned bytes = function.getDataLayout().getTypeStoreSize(value->getType());
    if (bytes <= piece_bytes) continue;

    llvm::IRBuilder<> b(store);
    value = b.CreateBitCast(value, llvm::FixedVectorType::get(b.getInt32Ty(), bytes / 4));
    for (unsigned offset = 0; offset < bytes; offset += piece_bytes) {
      const unsigned words = std::min(piece_words, (bytes - offset) / 4);
      b.CreateAlignedStore(
          b.CreateShuffleVector(value, llvm::createSequentialMask(offset / 4, words, 0)),
          b.CreateConstGEP1_32(b.getInt8Ty(), store->getPointerOperand(), offset),
          llvm::commonAlignment(store->getAlign(), offset));
    }
    store->eraseFromParent();
  }
}

}  // namespace cubist::nvptx
