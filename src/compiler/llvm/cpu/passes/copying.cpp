#include "compiler/llvm/cpu/passes/copying.hpp"

namespace cubist::cpu {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::Operation;
using mlir::Value;
using mlir::WalkResult;

std::size_t size_of(Operation* op, std::size_t limit) {
  // Across a plane, each lane of a vector takes a register.
  const bool counts_lanes = ir::units_of(op->getParentOfType<ir::Kernel>()) > 1;
  std::size_t size = 0;
  op->walk([&](Operation* inner) {
    size += counts_lanes && inner->getNumResults() == 1
                ? ir::lanes_of(inner->getResult(0).getType())
                : 1;
    return size > limit ? WalkResult::interrupt() : WalkResult::advance();
  });
  return size;
}

llvm::SmallVector<Value> FoldingCopy::of_block(mlir::Block& block, mlir::ValueRange arguments) {
  map_.map(block.getArguments(), arguments);
  for (Operation& op : block.without_terminator()) map_.map(op.getResults(), of_operation(&op));
  return llvm::map_to_vector(block.getTerminator()->getOperands(),
                             [&](Value value) { return (*this)[value]; });
}

llvm::SmallVector<Value> FoldingCopy::of_operation(Operation* op) {
  if (op->getNumResults() == 1) {
    if (const Value value = decided_.lookup(op->getResult(0))) return {(*this)[value]};
  }
  if (auto branch = llvm::dyn_cast<scf::IfOp>(op)) {
    if (const auto known = ir::constant_integer((*this)[branch.getCondition()])) {
      mlir::Block* arm = *known != 0 ? branch.thenBlock() : branch.elseBlock();
      return arm != nullptr ? of_block(*arm) : llvm::SmallVector<Value>{};
    }
  }
  Operation* copy = b_.cloneWithoutRegions(*op, map_);
  for (auto [from, to] : llvm::zip_equal(op->getRegions(), copy->getRegions())) {
    if (from.empty()) continue;
    const ir::Builder::InsertionGuard position(b_);
    mlir::Block* block =
        b_.createBlock(&to, {}, from.getArgumentTypes(),
                       llvm::SmallVector<mlir::Location>(from.getNumArguments(), op->getLoc()));
    of_block(from.front(), block->getArguments());
    b_.clone(*from.front().getTerminator(), map_);
  }
  llvm::SmallVector<Value> folded;
  if (llvm::isa<arith::SelectOp, arith::AndIOp, arith::OrIOp, arith::XOrIOp>(copy) &&
      succeeded(b_.tryFold(copy, folded)) && !folded.empty()) {
    copy->erase();
    return folded;
  }
  return llvm::to_vector_of<Value>(copy->getResults());
}

bool holds_a_loop(Operation* op) {
  return op->walk([](mlir::LoopLikeOpInterface) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

bool may_wait(Operation* op) {
  const auto is_polled = [](Operation* inner) {
    return llvm::isa<ir::AtomicOp, ir::CompareExchangeOp>(inner) && !inner->use_empty() &&
                   inner->getParentOfType<scf::WhileOp>()
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return op->walk(is_polled).wasInterrupted();
}

}  // namespace cubist::cpu
