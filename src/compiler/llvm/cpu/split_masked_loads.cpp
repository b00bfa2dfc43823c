#include "compiler/llvm/cpu/split_masked_loads.hpp"

#include <algorithm>

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/llvm/flow.hpp"

namespace cubist::cpu {
namespace {

/// Even as bytes, this many fill the widest register.
constexpr unsigned piece_lanes = 64;

llvm::Value* load_piece(lowering::Builder& b, const llvm::IntrinsicInst& load, unsigned first,
                        unsigned lanes) {
  const auto piece_of = [&](unsigned operand) {
    return b.CreateShuffleVector(load.getArgOperand(operand),
                                 llvm::createSequentialMask(first, lanes, 0));
  };
  llvm::Type* element = load.getType()->getScalarType();
  auto* type = llvm::FixedVectorType::get(element, lanes);
  const llvm::Align alignment = load.getParamAlign(0).valueOrOne();
  llvm::Value* mask = piece_of(1);
  llvm::Value* otherwise = piece_of(2);
  if (load.getIntrinsicID() == llvm::Intrinsic::masked_gather)
    return b.CreateMaskedGather(type, piece_of(0), alignment, mask, otherwise);
  const std::uint64_t offset = load.getDataLayout().getTypeAllocSize(element) * first;
  return b.CreateMaskedLoad(type, b.CreateConstGEP1_32(element, load.getArgOperand(0), first),
                            llvm::commonAlignment(alignment, offset), mask, otherwise);
}

}  // namespace

void split_masked_loads(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* load = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (load == nullptr || (load->getIntrinsicID() != llvm::Intrinsic::masked_load &&
                            load->getIntrinsicID() != llvm::Intrinsic::masked_gather))
      continue;
    const unsigned lanes = llvm::cast<llvm::FixedVectorType>(load->getType())->getNumElements();
    if (lanes <= piece_lanes) continue;
    lowering::Builder b(load);
    llvm::SmallVector<llvm::Value*> pieces;
    for (unsigned first = 0; first < lanes; first += piece_lanes)
      pieces.push_back(load_piece(b, *load, first, std::min(piece_lanes, lanes - first)));
    load->replaceAllUsesWith(llvm::concatenateVectors(b, pieces));
    load->eraseFromParent();
  }
}

}  // namespace cubist::cpu
