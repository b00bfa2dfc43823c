#include "compiler/llvm/amdgpu/llvm_rewrites.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/llvm/signed_zeros.hpp"
#include "compiler/llvm/simt/lanes.hpp"

namespace cubist::amdgpu {
namespace {

/// `x < k || x > k`, and its negation, become two comparisons that LLVM does not merge again.
void split_ordered_inequalities(llvm::Function& function) {
  using enum llvm::CmpInst::Predicate;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* compare = llvm::dyn_cast<llvm::FCmpInst>(&instruction);
    if (compare == nullptr || !llvm::is_contained({FCMP_ONE, FCMP_UEQ}, compare->getPredicate()))
      continue;
    llvm::Value* x = compare->getOperand(0);
    llvm::Value* k = compare->getOperand(1);
    const auto selects_k = [&](llvm::User* user) {
      return llvm::isa<llvm::SelectInst>(user) && llvm::is_contained(user->operand_values(), k);
    };
    if (!llvm::isa<llvm::Constant>(k) || llvm::none_of(compare->users(), selects_k)) continue;
    llvm::IRBuilder<> b(compare);
    llvm::Value* differs =
        b.CreateAnd({b.CreateFCmpUNE(x, k), b.CreateFCmpORD(x, x), b.CreateFCmpORD(k, k)});
    compare->replaceAllUsesWith(compare->getPredicate() == FCMP_ONE ? differs
                                                                    : b.CreateNot(differs));
    compare->eraseFromParent();
  }
}

/// The instructions take one word at a time in any case.
void split_vector_masks(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    llvm::Type* type = instruction.getType();
    if (!instruction.isBitwiseLogicOp() || !type->isVectorTy() || !type->isIntOrIntVectorTy(32) ||
        !llvm::isa<llvm::Constant>(instruction.getOperand(1)))
      continue;
    llvm::IRBuilder<> b(&instruction);
    unsigned lane = 0;
    instruction.replaceAllUsesWith(
        simt::map_lanes(b, instruction.getOperand(0), [&](llvm::Value* word) {
          return b.CreateBinOp(llvm::cast<llvm::BinaryOperator>(instruction).getOpcode(), word,
                               b.CreateExtractElement(instruction.getOperand(1), lane++));
        }));
    instruction.eraseFromParent();
  }
}

}  // namespace

void rewrite_for_llvm(llvm::Function& function, Workarounds workarounds) {
  if (workarounds.has(Workaround::keep_signed_zeros)) lowering::keep_signed_zeros(function);
  if (workarounds.has(Workaround::split_ordered_inequalities)) split_ordered_inequalities(function);
  if (workarounds.has(Workaround::split_vector_masks)) split_vector_masks(function);
}

}  // namespace cubist::amdgpu
