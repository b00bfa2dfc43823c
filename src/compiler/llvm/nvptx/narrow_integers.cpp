#include "compiler/llvm/nvptx/narrow_integers.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

namespace cubist::nvptx {
namespace {

/// From 32 bits the conversion runs at full rate, and from fewer at an eighth of it.
void widen_conversions(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!llvm::isa<llvm::UIToFPInst, llvm::SIToFPInst>(instruction)) continue;
    llvm::Value* source = instruction.getOperand(0);
    const unsigned bits = source->getType()->getScalarSizeInBits();
    if (bits == 1 || bits >= 32 || !instruction.getType()->getScalarType()->isFloatTy()) continue;
    instruction.setOperand(0, llvm::IRBuilder<>(&instruction)
                                  .CreateIntCast(source, source->getType()->getWithNewBitWidth(32),
                                                 llvm::isa<llvm::SIToFPInst>(instruction)));
  }
}

/// A load extends its result at no cost, but not across the end of a bounds check's branch.
void extend_before_joins(llvm::Function& function) {
  for (llvm::Instruction& extension : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!llvm::isa<llvm::ZExtInst, llvm::SExtInst>(extension) ||
        !extension.getType()->isIntegerTy(32))
      continue;
    auto* narrow = llvm::dyn_cast<llvm::PHINode>(extension.getOperand(0));
    if (narrow == nullptr || !narrow->hasOneUse() ||
        llvm::none_of(narrow->incoming_values(), [](const llvm::Use& incoming) {
          return llvm::isa<llvm::LoadInst>(incoming.get());
        })) {
      continue;
    }
    llvm::PHINode* wide = llvm::IRBuilder<>(narrow).CreatePHI(extension.getType(), 2);
    for (llvm::BasicBlock* from : narrow->blocks()) {
      const int known = wide->getBasicBlockIndex(from);
      wide->addIncoming(known >= 0 ? wide->getIncomingValue(known)
                                   : llvm::IRBuilder<>(from->getTerminator())
                                         .CreateIntCast(narrow->getIncomingValueForBlock(from),
                                                        extension.getType(),
                                                        llvm::isa<llvm::SExtInst>(extension)),
                        from);
    }
    extension.replaceAllUsesWith(wide);
    extension.eraseFromParent();
  }
}

}  // namespace

void widen_narrow_integers(llvm::Function& function) {
  widen_conversions(function);
  extend_before_joins(function);
}

}  // namespace cubist::nvptx
