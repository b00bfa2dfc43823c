#include "compiler/llvm/cpu/unmask_single_lanes.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/llvm/flow.hpp"

namespace cubist::cpu {

void unmask_single_lanes(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* store = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (store == nullptr || store->getIntrinsicID() != llvm::Intrinsic::masked_store) continue;
    const auto* mask = llvm::dyn_cast<llvm::Constant>(store->getArgOperand(2));
    if (mask == nullptr) continue;
    llvm::SmallVector<unsigned> lanes;
    for (unsigned lane = 0; const llvm::Constant* is_on = mask->getAggregateElement(lane); ++lane) {
      if (is_on->isOneValue()) lanes.push_back(lane);
    }
    if (lanes.size() != 1) continue;
    lowering::Builder b(store);
    llvm::Value* value = b.CreateExtractElement(store->getArgOperand(0), lanes[0]);
    b.CreateAlignedStore(value,
                         b.CreateConstGEP1_32(value->getType(), store->getArgOperand(1), lanes[0]),
                         llvm::Align(1));
    store->eraseFromParent();
  }
}

}  // namespace cubist::cpu
