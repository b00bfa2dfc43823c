#include "compiler/passes/verify_register_changes.hpp"

#include <array>
#include <optional>

#include <llvm/ADT/DenseMap.h>
#include <mlir/IR/Matchers.h>

#include "compiler/ir/evaluate.hpp"
#include "compiler/ir/location.hpp"

namespace cubist::passes {
namespace {

namespace scf = mlir::scf;

bool synchronises(mlir::Operation* op) {
  auto named = llvm::dyn_cast<ir::NamedBarrierOp>(op);
  return named ? named.getWaits()
               : ir::is_cube_barrier(op) || llvm::isa<ir::ClusterBarrierOp, ir::AwaitPhaseOp>(op);
}

/// Follows the first unit of one warpgroup through the kernel.
class Path {
 public:
  explicit Path(unsigned unit) : unit_(unit) {}

  mlir::LogicalResult follow(mlir::Region& region) {
    for (mlir::Operation& op : region.getOps()) {
      if (failed(follow(&op))) return mlir::failure();
    }
    return mlir::success();
  }

 private:
  mlir::LogicalResult follow(mlir::Operation* op) {
    if (llvm::isa<ir::SetRegistersOp>(op)) {
      if (pending_ != nullptr) return reject(op);
      pending_ = op;
    }
    if (synchronises(op)) pending_ = nullptr;
    if (auto branch = llvm::dyn_cast<scf::IfOp>(op)) return follow_branch(branch);
    // A loop's second iteration sees what its first left pending.
    for (int trip = 0; trip < (pending_ != nullptr ? 2 : 1); ++trip) {
      for (mlir::Region& region : op->getRegions()) {
        if (failed(follow(region))) return mlir::failure();
      }
    }
    return mlir::success();
  }

  mlir::LogicalResult follow_branch(scf::IfOp branch) {
    if (const std::optional<ir::Bits> condition = value_of(branch.getCondition()))
      return follow(*condition != 0 ? branch.getThenRegion() : branch.getElseRegion());
    mlir::Operation* before = pending_;
    if (failed(follow(branch.getThenRegion()))) return mlir::failure();
    mlir::Operation* after_then = std::exchange(pending_, before);
    if (failed(follow(branch.getElseRegion()))) return mlir::failure();
    if (after_then == nullptr) pending_ = nullptr;
    return mlir::success();
  }

  /// Known if it comes only from constants and the unit's position.
  std::optional<ir::Bits> value_of(mlir::Value value) {
    if (const auto known = values_.find(value); known != values_.end()) return known->second;
    const std::optional<ir::Bits> bits = evaluate(value);
    return values_[value] = bits;
  }

  std::optional<ir::Bits> evaluate(mlir::Value value) {
    const auto result = llvm::dyn_cast<mlir::OpResult>(value);
    if (!result || !value.getType().isInteger()) return std::nullopt;
    if (llvm::APInt constant; mlir::matchPattern(value, mlir::m_ConstantInt(&constant)))
      return constant.getZExtValue();
    if (auto position = value.getDefiningOp<ir::PositionOp>())
      return position.getWhich() == ir::Coordinate::unit ? std::optional(unit_) : std::nullopt;
    const std::optional<ir::Evaluator> evaluator = ir::evaluator_for(result);
    if (!evaluator) return std::nullopt;
    std::array<ir::Bits, 3> operands{};
    for (mlir::OpOperand& operand : result.getOwner()->getOpOperands()) {
      const std::optional<ir::Bits> bits = value_of(operand.get());
      if (!bits) return std::nullopt;
      operands.at(operand.getOperandNumber()) = *bits;
    }
    return (*evaluator)(operands[0], operands[1], operands[2]);
  }

  mlir::LogicalResult reject(mlir::Operation* op) const {
    mlir::InFlightDiagnostic error = ir::reject(op->getLoc(), ErrorKind::invalid_kernel);
    error << "warpgroup " << unit_ / ir::warpgroup_size
          << " calls set_max_registers() again without passing a barrier";
    error.attachNote(pending_->getLoc())
        << "since this call\n  put sync_cube() or a NamedBarrier of the warpgroup between them";
    return error;
  }

  ir::Bits unit_;
  mlir::Operation* pending_ = nullptr;  ///< The last change, unless a barrier has followed it.
  llvm::DenseMap<mlir::Value, std::optional<ir::Bits>> values_;
};

}  // namespace

mlir::LogicalResult verify_register_changes(ir::Kernel kernel) {
  if (!kernel.walk([](ir::SetRegistersOp) { return mlir::WalkResult::interrupt(); })
           .wasInterrupted()) {
    return mlir::success();
  }
  for (unsigned unit = 0; unit < ir::units_of(kernel); unit += ir::warpgroup_size) {
    if (failed(Path(unit).follow(kernel.getBody()))) return mlir::failure();
  }
  return mlir::success();
}

}  // namespace cubist::passes
