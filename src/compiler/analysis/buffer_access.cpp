#include "compiler/analysis/buffer_access.hpp"

namespace cubist::analysis {

BufferAccess::BufferAccess(ir::Kernel kernel) {
  for (const mlir::BlockArgument buffer : kernel.getArguments()) {
    if (!llvm::isa<ir::MemoryType>(buffer.getType())) continue;
    Use& use = uses_[buffer];
    for (mlir::OpOperand& operand : buffer.getUses()) {
      const ir::MemoryUse touch = ir::memory_use_of(operand);
      use.reads |= touch.reads;
      use.writes |= touch.writes;
      use.is_atomic |= ir::facts_of(operand.getOwner()).is_atomic;
    }
    Group& group = groups_[ir::alias_group_of(buffer)];
    ++group.members;
    group.is_written |= use.writes;
  }
  kernel.walk([&](mlir::Operation* op) { orders_buffers_ |= ir::facts_of(op).orders_buffers; });
}

bool BufferAccess::is_invariant(mlir::Value memory) const {
  const auto buffer = llvm::dyn_cast<mlir::BlockArgument>(memory);
  if (!buffer) return ir::space_of(memory) == ir::Space::constant;
  return !groups_.lookup(ir::alias_group_of(buffer)).is_written;
}

bool BufferAccess::is_exclusive(mlir::BlockArgument buffer) const {
  if (is_invariant(buffer)) return true;
  return groups_.lookup(ir::alias_group_of(buffer)).members == 1 && !orders_buffers_ &&
         !of(buffer).is_atomic;
}

}  // namespace cubist::analysis
