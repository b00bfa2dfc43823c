#include "analysis/shared_lifetimes.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include <mlir/Interfaces/LoopLikeInterface.h>

namespace cubist::analysis {
namespace {

struct Span {
  std::size_t first = std::numeric_limits<std::size_t>::max();
  std::size_t last = 0;
};

struct Numbering {
  llvm::DenseMap<mlir::Operation*, Span> spans;
  std::vector<std::pair<std::size_t, mlir::Block*>> barriers;
  std::size_t next = 1;

  void number(mlir::Operation* op) {
    const std::size_t first = next++;
    if (ir::is_cube_barrier(op)) barriers.emplace_back(first, op->getBlock());
    for (mlir::Region& region : op->getRegions()) {
      for (mlir::Operation& inner : region.getOps()) number(&inner);
    }
    spans[op] = {first, next++};
  }

  [[nodiscard]] Span span_of(mlir::Block* block) const {
    return {spans.lookup(&block->front()).first, spans.lookup(&block->back()).last};
  }
};

mlir::Operation* outermost_loop_or_self(mlir::Operation* op) {
  mlir::Operation* found = op;
  for (; op != nullptr; op = op->getParentOp()) {
    if (llvm::isa<mlir::LoopLikeOpInterface>(op)) found = op;
  }
  return found;
}

}  // namespace

SharedLifetimes::SharedLifetimes(ir::Kernel kernel) {
  if (llvm::range_size(kernel.getOps<ir::SharedOp>()) < 2) return;
  Numbering numbering;
  numbering.number(kernel);
  for (ir::SharedOp array : kernel.getOps<ir::SharedOp>()) {
    if (array->use_empty()) continue;
    Span used;
    for (mlir::Operation* user : array->getUsers()) {
      const Span span = numbering.spans.lookup(outermost_loop_or_self(user));
      used = {std::min(used.first, span.first), std::max(used.last, span.last)};
    }
    Lifetime lifetime{0, used.first, used.last, numbering.next};
    for (const auto& [position, block] : numbering.barriers) {
      // A barrier runs whenever the array is used if its block holds all the uses.
      const Span around = numbering.span_of(block);
      if (around.first > used.first || around.last < used.last) continue;
      if (position < used.first) lifetime.barrier_before = position;
      if (position > used.last) lifetime.barrier_after = std::min(lifetime.barrier_after, position);
    }
    lifetimes_[array] = lifetime;
  }
}

bool SharedLifetimes::can_share_space(ir::SharedOp a, ir::SharedOp b) const {
  if (!lifetimes_.contains(a) || !lifetimes_.contains(b)) return true;
  const auto precedes = [](const Lifetime& earlier, const Lifetime& later) {
    return earlier.barrier_after < later.first || earlier.last < later.barrier_before;
  };
  return precedes(lifetimes_.at(a), lifetimes_.at(b)) || precedes(lifetimes_.at(b), lifetimes_.at(a));
}

}  // namespace cubist::analysis
