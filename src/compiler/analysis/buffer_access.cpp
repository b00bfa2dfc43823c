#include "compiler/analysis/buffer_access.hpp"

#include <llvm/ADT/TypeSwitch.h>

namespace cubist::analysis {

BufferAccess::BufferAccess(ir::Kernel kernel) {
  for (const mlir::BlockArgument buffer : kernel.getArguments()) {
    if (!llvm::isa<ir::MemoryType>(buffer.getType())) continue;
    Use& use = uses_[buffer];
    for (mlir::Operation* user : buffer.getUsers()) {
      auto atomic = llvm::dyn_cast<ir::AtomicOp>(user);
      const bool is_atomic = atomic || llvm::isa<ir::CompareExchangeOp>(user);
      use.is_atomic |= is_atomic;
      use.reads |=
          llvm::isa<ir::LoadOp, ir::MatrixLoadOp, ir::CopyAsyncOp, ir::LoadBoxOp, ir::InlinePtxOp>(
              user) ||
          (is_atomic && !(atomic && atomic.getKind() == ir::Combiner::store));
      use.writes |=
          llvm::isa<ir::StoreOp, ir::MatrixStoreOp, ir::StoreBoxOp, ir::InlinePtxOp>(user) ||
          (is_atomic && !(atomic && atomic.getKind() == ir::Combiner::load));
    }
    Group& group = groups_[ir::alias_group_of(buffer)];
    ++group.members;
    group.is_written |= use.writes;
  }
  kernel.walk([&](mlir::Operation* op) {
    orders_buffers_ |=
        llvm::TypeSwitch<mlir::Operation*, bool>(op)
            .Case([](ir::BarrierOp barrier) { return barrier.getKind() != ir::BarrierKind::cube; })
            .Case<ir::AtomicOp, ir::CompareExchangeOp, ir::FenceOp>(
                [](auto ordered) { return ordered.getOrder() != ir::Order::relaxed; })
            .Case<ir::AwaitPhaseOp, ir::ClusterBarrierOp, ir::StoreBoxOp, ir::InlinePtxOp>(
                [](auto) { return true; })
            .Default(false);
  });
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
