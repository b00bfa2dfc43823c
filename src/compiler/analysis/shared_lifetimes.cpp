#include "compiler/analysis/shared_lifetimes.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <mlir/Interfaces/LoopLikeInterface.h>

namespace cubist::analysis {
namespace {

struct Span {
  std::size_t first = std::numeric_limits<std::size_t>::max();
  std::size_t last = 0;
};

struct Numbering {
  llvm::DenseMap<mlir::Operation*, Span> spans;
  llvm::DenseMap<mlir::Block*, std::vector<std::size_t>> barriers;
  std::size_t next = 1;

  void number(mlir::Operation* op) {
    const std::size_t first = next++;
    if (ir::is_cube_barrier(op)) barriers[op->getBlock()].push_back(first);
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

std::vector<SharedLifetime> find_shared_lifetimes(ir::Kernel kernel) {
  std::vector<SharedLifetime> lifetimes;
  if (kernel.getOps<ir::SharedOp>().empty()) return lifetimes;
  Numbering numbering;
  numbering.number(kernel);
  for (ir::SharedOp array : kernel.getOps<ir::SharedOp>()) {
    if (array->use_empty()) continue;
    Span used;
    for (mlir::Operation* user : array->getUsers()) {
      const Span span = ir::facts_of(user).is_asynchronous
                            ? numbering.span_of(&kernel.front())
                            : numbering.spans.lookup(outermost_loop_or_self(user));
      used = {std::min(used.first, span.first), std::max(used.last, span.last)};
    }
    SharedLifetime lifetime{array, 0, used.first, used.last, numbering.next};
    // A barrier runs whenever the array is used if its block holds all the uses.
    for (mlir::Operation* op = *array->user_begin(); op != kernel; op = op->getParentOp()) {
      const Span around = numbering.span_of(op->getBlock());
      if (around.first > used.first || around.last < used.last) continue;
      const std::vector<std::size_t>& barriers = numbering.barriers[op->getBlock()];
      if (const auto past = llvm::lower_bound(barriers, used.first); past != barriers.begin()) {
        lifetime.barrier_before = std::max(lifetime.barrier_before, *std::prev(past));
      }
      if (const auto next = llvm::upper_bound(barriers, used.last); next != barriers.end()) {
        lifetime.barrier_after = std::min(lifetime.barrier_after, *next);
      }
    }
    lifetimes.push_back(lifetime);
  }
  // Of those that start together, the largest first.
  llvm::sort(lifetimes, [](SharedLifetime a, SharedLifetime b) {
    if (a.first != b.first) return a.first < b.first;
    if (a.array.getBytes() != b.array.getBytes()) return a.array.getBytes() > b.array.getBytes();
    return b.array->isBeforeInBlock(a.array);
  });
  return lifetimes;
}

}  // namespace cubist::analysis
