#include <algorithm>
#include <vector>

#include "compiler/analysis/shared_lifetimes.hpp"
#include "compiler/ir/location.hpp"
#include "compiler/passes/passes.hpp"

namespace cubist::passes {
namespace {

mlir::LogicalResult require_room(mlir::Operation* array, llvm::StringRef space,
                                 std::uint64_t needed, std::uint64_t limit) {
  if (needed <= limit) return mlir::success();
  return ir::reject(array->getLoc(), ErrorKind::limit_exceeded)
         << "with this array the kernel needs " << needed << " bytes of " << space
         << " memory, and the device has " << limit;
}

std::uint64_t end_of(ir::SharedOp placed) {
  return placed.getOffset().value_or(0) + placed.getBytes();
}

/// The importer puts each new array in front.
ir::SharedOp declared_last(const std::vector<analysis::SharedLifetime>& lifetimes) {
  return llvm::min_element(
             lifetimes,
             [](const auto& a, const auto& b) { return a.array->isBeforeInBlock(b.array); })
      ->array;
}

/// In the order of their first uses, each in the lowest gap among the arrays still in use.
mlir::LogicalResult place_shared(ir::Kernel kernel, const Target& target) {
  for (ir::SharedOp array : kernel.getOps<ir::SharedOp>()) array.setOffset(0);
  std::vector<analysis::SharedLifetime> by_offset;
  std::uint64_t total = 0;
  mlir::Operation* blamed = kernel;
  for (analysis::SharedLifetime lifetime : analysis::find_shared_lifetimes(kernel)) {
    ir::SharedOp array = lifetime.array;
    if (array.getBytes() == 0) continue;
    std::erase_if(by_offset,
                  [&](const auto& placed) { return placed.barrier_after < lifetime.first; });
    std::uint64_t offset = 0;
    for (analysis::SharedLifetime& placed : by_offset) {
      if (placed.precedes(lifetime)) continue;
      if (offset + array.getBytes() <= placed.array.getOffset()) break;
      offset = std::max(offset, llvm::alignTo(end_of(placed.array), array.getAlignment()));
    }
    array.setOffset(offset);
    by_offset.insert(
        llvm::partition_point(by_offset,
                              [&](auto placed) { return placed.array.getOffset() <= offset; }),
        lifetime);
    if (end_of(array) > total) blamed = declared_last(by_offset);
    total = std::max(total, end_of(array));
    // The exact need of a kernel that is far too large is not worth quadratic time.
    if (total > target.max_shared_bytes && by_offset.size() > 1000) break;
  }
  if (total > 0) {
    kernel->setAttr(ir::shared_bytes_attribute,
                    mlir::Builder(kernel).getI64IntegerAttr(static_cast<std::int64_t>(total)));
  }
  return require_room(blamed, "shared", total, target.max_shared_bytes);
}

}  // namespace

mlir::LogicalResult place_arrays(ir::Kernel kernel, const Target& target) {
  std::uint64_t local_bytes = 0;
  mlir::Operation* last = kernel;
  kernel.walk([&](ir::LocalOp local) {
    local_bytes += local.getCount() * ir::bytes_of(local.getElement());
    last = local;
  });
  if (failed(require_room(last, "local", local_bytes, target.max_local_bytes)))
    return mlir::failure();
  return place_shared(kernel, target);
}

}  // namespace cubist::passes
