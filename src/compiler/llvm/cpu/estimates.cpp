#include "compiler/llvm/cpu/estimates.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/TargetParser/Triple.h>

#include "compiler/llvm/flow.hpp"

namespace cubist::cpu {
namespace {

using llvm::Instruction;
using llvm::Value;

enum class Sign : std::uint8_t { unknown, not_negative, positive };

/// Of a sum of squares and constants. `positive` excludes what has a subnormal half.
Sign sign_of(Value* value, int depth = 8) {
  using namespace llvm::PatternMatch;
  const llvm::APFloat* constant = nullptr;
  Value* a = nullptr;
  Value* b = nullptr;
  if (match(value, m_APFloat(constant)))
    return constant->convertToFloat() >= 0x1p-125F ? Sign::positive : Sign::unknown;
  if (match(value, m_FMul(m_Value(a), m_Deferred(a)))) return Sign::not_negative;
  if (depth == 0 || !match(value, m_FAdd(m_Value(a), m_Value(b)))) return Sign::unknown;
  const auto [weaker, stronger] = std::minmax({sign_of(a, depth - 1), sign_of(b, depth - 1)});
  return weaker == Sign::unknown ? weaker : stronger;
}

Value* inverse_root(lowering::Builder& b, Value* x) {
  const auto number = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  // The function's attribute makes these two the bare estimate, at any width of vector.
  b.setFastMathFlags(llvm::FastMathFlags::getFast());
  Value* guess = b.CreateFDiv(number(1), b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, x));
  b.clearFastMathFlags();
  const auto step = [&](Value* scaled, double term) -> Value* {
    return b.CreateIntrinsic(llvm::Intrinsic::fmuladd, {x->getType()},
                             {b.CreateFMul(scaled, guess), guess, number(term)});
  };
  if (sign_of(x) == Sign::positive) {
    // The guard below costs an n-body loop 4%. This -x / 2, made in the exponent, needs none: it is
    // finite for an infinite x, whose estimate is 0.
    llvm::Type* words = x->getType()->getWithNewType(b.getInt32Ty());
    Value* half =
        b.CreateAdd(b.CreateBitCast(x, words), llvm::ConstantInt::get(words, 0x7F80'0000));
    return b.CreateFMul(guess, step(b.CreateBitCast(half, x->getType()), 1.5));
  }
  Value* factor = step(x, -3);
  // It is near -2, unless the estimate is 0 or infinite and so already right.
  factor = b.CreateSelect(b.CreateFCmpOLT(factor, number(-1)), factor, number(-1));
  return b.CreateFMul(b.CreateFMul(guess, number(-0.5)), factor);
}

bool is_root(Value* value) {
  auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  return call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::sqrt;
}

}  // namespace

void refine_estimates(llvm::Function& function) {
  // Other processors' estimates are too rough for one step.
  const bool has_estimates = function.getParent()->getTargetTriple().isX86();
  function.addFnAttr("reciprocal-estimates",
                     has_estimates ? "vec-sqrtf:0,!sqrtf,!vec-divf,!divf" : "none");
  if (!has_estimates) return;

  llvm::SmallVector<Instruction*> divisions;
  llvm::SmallPtrSet<Value*, 8> approximate_roots;
  for (Instruction& instruction : llvm::instructions(function)) {
    const bool divides = instruction.getOpcode() == Instruction::FDiv;
    llvm::Type* type = instruction.getType();
    if ((!divides && !is_root(&instruction)) || !type->isVectorTy() ||
        !type->getScalarType()->isFloatTy()) {
      continue;
    }
    const llvm::FastMathFlags flags = instruction.getFastMathFlags();
    if (divides && flags.allowReciprocal()) divisions.push_back(&instruction);
    if (!divides && flags.approxFunc()) approximate_roots.insert(&instruction);
    instruction.copyFastMathFlags(llvm::FastMathFlags());  // or it could become a bare estimate
  }
  if (approximate_roots.empty()) return;

  for (Instruction* division : divisions) {
    if (!approximate_roots.contains(division->getOperand(1))) continue;
    Value* x = llvm::cast<Instruction>(division->getOperand(1))->getOperand(0);
    lowering::Builder b(division);
    division->replaceAllUsesWith(b.CreateFMul(division->getOperand(0), inverse_root(b, x)));
    division->eraseFromParent();
  }
}

}  // namespace cubist::cpu
