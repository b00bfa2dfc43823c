#include "compiler/llvm/signed_zeros.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace cubist::lowering {

void keep_signed_zeros(llvm::Function& function) {
  using namespace llvm::PatternMatch;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction);
    if (select == nullptr || !select->getType()->isFPOrFPVectorTy()) continue;
    llvm::Value* left = nullptr;
    llvm::Value* right = nullptr;
    const llvm::SelectPatternResult pattern = llvm::matchSelectPattern(select, left, right);
    if (pattern.Flavor != llvm::SPF_FMINNUM && pattern.Flavor != llvm::SPF_FMAXNUM) continue;
    if (select->hasNoSignedZeros() || match(left, m_NonZeroFP()) || match(right, m_NonZeroFP()))
      continue;
    // A ReLU gives +0 for either zero, as the instruction does.
    if (match(select, m_Select(m_SpecificFCmp(llvm::FCmpInst::FCMP_OGT, m_Value(), m_Value()),
                               m_Value(), m_PosZeroFP())) &&
        pattern.Flavor == llvm::SPF_FMAXNUM)
      continue;
    select->setCondition(llvm::IRBuilder<>(select).CreateFreeze(select->getCondition()));
  }
}

}  // namespace cubist::lowering
