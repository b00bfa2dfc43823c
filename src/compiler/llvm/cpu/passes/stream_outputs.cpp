#include "compiler/analysis/buffer_access.hpp"
#include "compiler/llvm/cpu/passes/arrange.hpp"

namespace cubist::cpu {
namespace {

namespace arith = mlir::arith;
using mlir::Operation;
using mlir::Value;

/// Each one costs a branch, and a core write-combines only about ten cache lines at a time.
constexpr std::size_t max_streamed_stores = 8;
constexpr int max_depth = 8;
constexpr std::uint64_t unlimited = UINT32_MAX;

/// The length of the runs that `op` cuts its first operand into. 1 if that is unknown.
std::uint64_t run_length(Operation* op) {
  if (!llvm::isa<arith::DivUIOp, arith::RemUIOp, arith::ShRUIOp, arith::AndIOp>(op))
    return unlimited;
  const std::optional<std::uint64_t> by = ir::constant_integer(op->getOperand(1));
  if (!by || *by >= unlimited) return 1;
  if (llvm::isa<arith::ShRUIOp>(op)) return std::uint64_t{1} << std::min<std::uint64_t>(*by, 31);
  return llvm::isa<arith::AndIOp>(op) ? *by + 1 : *by;
}

/// How many units make a row of `index`, as the width does in a cube of two dimensions.
std::uint64_t units_in_a_row(Value index, std::uint64_t cut = unlimited, int depth = max_depth) {
  Operation* op = index.getDefiningOp();
  if (op == nullptr || depth == 0) return unlimited;
  if (auto position = llvm::dyn_cast<ir::PositionOp>(op))
    return position.getWhich() == ir::Coordinate::unit ? cut : unlimited;
  std::uint64_t least = unlimited;
  for (const Value operand : op->getOperands())
    least = std::min(least, units_in_a_row(operand, std::min(cut, run_length(op)), depth - 1));
  return least;
}

bool has_long_rows(ir::StoreOp store, ir::Kernel kernel, std::uint64_t min_row_bytes) {
  const std::uint64_t row = units_in_a_row(store.getIndex());
  return row >= ir::units_of(kernel) ||
         row * ir::bytes_of(ir::accessed_type(store)) >= min_row_bytes;
}

}  // namespace

void stream_outputs(ir::Kernel kernel, std::uint64_t min_row_bytes) {
  const analysis::BufferAccess access(kernel);
  llvm::SmallVector<ir::StoreOp> stores;
  kernel.walk([&](ir::StoreOp store) {
    const auto buffer = llvm::dyn_cast<mlir::BlockArgument>(store.getMemory());
    if (buffer && !access.of(buffer).reads && access.is_exclusive(buffer) &&
        !store->getParentOfType<ir::EachPlaneOp>()->hasAttr(rare_attribute))
      stores.push_back(store);
  });
  if (stores.size() > max_streamed_stores) return;
  for (const ir::StoreOp store : stores) {
    if (has_long_rows(store, kernel, min_row_bytes))
      store->setAttr(streamed_attribute, mlir::UnitAttr::get(kernel.getContext()));
  }
}

}  // namespace cubist::cpu
