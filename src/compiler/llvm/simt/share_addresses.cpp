#include "compiler/llvm/simt/share_addresses.hpp"

#include <tuple>

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace cubist::simt {
namespace {

/// An access to an element of a buffer, whose index is therefore below 2^31.
struct Access {
  llvm::GetElementPtrInst* address;
  llvm::Instruction* index;  ///< Of 32 bits.
  std::int64_t constant;     ///< Its constant term.
};

/// Accesses whose indices differ by constants. The first one's index dominates them all.
using Neighbours = llvm::SmallVector<Access, 4>;

llvm::Instruction* narrow_index_of(llvm::GetElementPtrInst& address) {
  using namespace llvm::PatternMatch;
  const auto is_access = [&](llvm::User* user) {
    return llvm::getLoadStorePointerOperand(user) == &address;
  };
  llvm::Instruction* index = nullptr;
  const bool fits = llvm::isa<llvm::Argument>(address.getPointerOperand()) &&
                    address.getNumIndices() == 1 &&
                    match(address.getOperand(1), m_ZExtOrSExt(m_Instruction(index))) &&
                    index->getType()->isIntegerTy(32) && llvm::all_of(address.users(), is_access);
  return fits ? index : nullptr;
}

std::int64_t constant_term(const llvm::SCEV* sum) {
  if (const auto* counter = llvm::dyn_cast<llvm::SCEVAddRecExpr>(sum))
    return constant_term(counter->getStart());
  if (const auto* terms = llvm::dyn_cast<llvm::SCEVAddExpr>(sum)) sum = terms->getOperand(0);
  const auto* constant = llvm::dyn_cast<llvm::SCEVConstant>(sum);
  // An instruction has no room for a larger offset.
  return constant != nullptr && constant->getAPInt().isSignedIntN(20)
             ? constant->getAPInt().getSExtValue()
             : 0;
}

llvm::SmallVector<Neighbours> find_neighbours(llvm::Function& function) {
  const llvm::TargetLibraryInfoImpl no_library(function.getParent()->getTargetTriple());
  llvm::TargetLibraryInfo library(no_library);
  llvm::AssumptionCache assumptions(function);
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  llvm::ScalarEvolution evolution(function, library, assumptions, dominators, loops);

  llvm::SmallVector<Neighbours> groups;
  llvm::DenseMap<std::tuple<llvm::Value*, llvm::Type*, const llvm::SCEV*>, std::size_t> latest;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    for (llvm::Instruction& instruction : *block) {
      auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
      llvm::Instruction* index = address != nullptr ? narrow_index_of(*address) : nullptr;
      if (index == nullptr) continue;
      const llvm::SCEV* sum = evolution.getSCEV(index);
      const std::int64_t constant = constant_term(sum);
      const llvm::SCEV* rest =
          evolution.getMinusSCEV(sum, evolution.getConstant(index->getType(), constant, true));
      const auto [group, is_new] =
          latest.try_emplace({address->getPointerOperand(), address->getSourceElementType(), rest});
      if (is_new || !dominators.dominates(groups[group->second].front().index, address)) {
        group->second = groups.size();
        groups.emplace_back();
      }
      groups[group->second].push_back({address, index, constant});
    }
  }
  return groups;
}

/// The base is the lowest index. It may be negative, but cannot have wrapped if any is in range.
void share(const Neighbours& group) {
  const auto [lowest, highest] = std::ranges::minmax(group, {}, &Access::constant);
  if (lowest.constant == highest.constant) return;
  const Access& first = group.front();
  llvm::Type* element = first.address->getSourceElementType();
  llvm::IRBuilder<> b(first.index->getContext());
  b.SetInsertPoint(*first.index->getInsertionPointAfterDef());  // NOLINT(*-optional-access)
  llvm::Value* index = b.CreateSub(first.index, b.getInt32(first.constant - lowest.constant));
  llvm::Value* base =
      b.CreateGEP(element, first.address->getPointerOperand(), b.CreateSExt(index, b.getInt64Ty()));
  for (const Access& access : group) {
    access.address->setOperand(0, base);
    access.address->setOperand(1, b.getInt64(access.constant - lowest.constant));
    access.address->setNoWrapFlags({});
  }
}

}  // namespace

void share_addresses(llvm::Function& function) { llvm::for_each(find_neighbours(function), share); }

}  // namespace cubist::simt
