#include <algorithm>
#include <vector>

#include "analysis/shared_lifetimes.hpp"
#include "ir/location.hpp"
#include "passes/passes.hpp"

namespace cubist::passes {
namespace {

mlir::LogicalResult require_room(mlir::Operation* array, llvm::StringRef space, std::uint64_t needed, std::uint64_t limit) {
  if (needed <= limit) return mlir::success();
  return ir::reject(array->getLoc(), ErrorKind::limit_exceeded)
         << "with this array the kernel needs " << needed << " bytes of " << space << " memory, and the device has " << limit;
}

std::uint64_t end_of(ir::SharedOp placed) { return placed.getOffset().value_or(0) + placed.getBytes(); }

/// Largest first, each in the lowest gap among the arrays that it cannot share with.
mlir::LogicalResult place_shared(ir::Kernel kernel, const Target& target) {
  const analysis::SharedLifetimes lifetimes(kernel);
  auto arrays = llvm::to_vector(kernel.getOps<ir::SharedOp>());
  llvm::sort(arrays, [](ir::SharedOp a, ir::SharedOp b) { return a.getBytes() != b.getBytes() ? a.getBytes() > b.getBytes() : b->isBeforeInBlock(a); });
  std::vector<ir::SharedOp> by_offset;
  ir::SharedOp highest;
  for (ir::SharedOp array : arrays) {
    std::uint64_t offset = 0;
    for (ir::SharedOp placed : by_offset) {
      if (lifetimes.can_share_space(array, placed)) continue;
      if (offset + array.getBytes() <= placed.getOffset()) break;
      offset = std::max(offset, llvm::alignTo(end_of(placed), array.getAlignment()));
    }
    array.setOffset(offset);
    by_offset.insert(llvm::find_if(by_offset, [&](ir::SharedOp placed) { return placed.getOffset() > offset; }), array);
    if (!highest || end_of(array) > end_of(highest)) highest = array;
  }
  if (!highest) return mlir::success();
  kernel->setAttr(ir::shared_bytes_attribute, mlir::Builder(kernel).getI64IntegerAttr(static_cast<std::int64_t>(end_of(highest))));
  return require_room(highest, "shared", end_of(highest), target.max_shared_bytes);
}

}  // namespace

mlir::LogicalResult place_arrays(ir::Kernel kernel, const Target& target) {
  std::uint64_t local_bytes = 0;
  mlir::Operation* last = kernel;
  kernel.walk([&](ir::LocalOp local) {
    local_bytes += local.getCount() * ir::bytes_of(local.getElement());
    last = local;
  });
  if (failed(require_room(last, "local", local_bytes, target.max_local_bytes))) return mlir::failure();
  return place_shared(kernel, target);
}

}  // namespace cubist::passes
