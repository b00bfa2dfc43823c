#include "compiler/llvm/nvptx/llvm_rewrites.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/llvm/signed_zeros.hpp"

namespace cubist::nvptx {
namespace {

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

void freeze_narrow_indices(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (llvm::isa<llvm::SExtInst>(instruction) &&
        llvm::any_of(instruction.users(), llvm::IsaPred<llvm::GetElementPtrInst>)) {
      instruction.setOperand(
          0, llvm::IRBuilder<>(&instruction).CreateFreeze(instruction.getOperand(0)));
    }
  }
}

}  // namespace

void rewrite_for_llvm(llvm::Function& function, Workarounds workarounds) {
  if (workarounds.has(Workaround::split_wide_copies)) split_wide_copies(function);
  if (workarounds.has(Workaround::keep_signed_zeros)) lowering::keep_signed_zeros(function);
  if (workarounds.has(Workaround::freeze_narrow_indices)) freeze_narrow_indices(function);
}

}  // namespace cubist::nvptx
