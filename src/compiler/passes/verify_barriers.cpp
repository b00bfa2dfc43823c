#include <optional>
#include <string>
#include <vector>

#include <llvm/ADT/DenseSet.h>

#include "compiler/analysis/uniformity.hpp"
#include "compiler/ir/location.hpp"
#include "compiler/passes/passes.hpp"

namespace cubist::passes {
namespace {

namespace scf = mlir::scf;
using ir::Level;
using mlir::Value;

/// The values that flow into a result or an argument of a branch or a loop.
llvm::SmallVector<Value> incoming(mlir::Operation* op, Value value) {
  const auto argument = llvm::dyn_cast<mlir::BlockArgument>(value);
  unsigned k =
      argument ? argument.getArgNumber() : llvm::cast<mlir::OpResult>(value).getResultNumber();
  if (auto branch = llvm::dyn_cast<scf::IfOp>(op))
    return {branch.thenYield().getOperand(k), branch.elseYield().getOperand(k)};
  if (auto loop = llvm::dyn_cast<scf::ForOp>(op)) {
    if (argument && k-- == 0) return {loop.getLowerBound(), loop.getStep()};
    return {loop.getInitArgs()[k], loop.getYieldedValues()[k]};
  }
  auto loop = llvm::cast<scf::WhileOp>(op);
  if (argument && argument.getOwner() == loop.getBeforeBody())
    return {loop.getInits()[k], loop.getYieldOp().getOperand(k)};
  return {loop.getConditionOp().getArgs()[k]};
}

bool is_jump(mlir::Operation* op) {
  return !llvm::is_contained<std::initializer_list<llvm::StringRef>>(
      {"branch", "loop"}, ir::name_at(op->getLoc(), "branch"));
}

struct Cause {
  mlir::Operation* fork;    ///< The branch, loop or jump at which the cube diverges.
  mlir::Operation* source;  ///< Where its condition starts to differ between units.
};

Cause find_cause(mlir::Operation* fork, mlir::ValueRange controls, Level level,
                 const analysis::Uniformity& uniformity) {
  const auto differs = [&](Value value) { return uniformity.dynamic(value) < level; };
  std::vector<std::pair<Value, mlir::Operation*>> pending;
  llvm::DenseSet<Value> seen;
  const auto follow = [&](mlir::ValueRange values, mlir::Operation* blamed) {
    for (const Value value : values) {
      if (differs(value) && seen.insert(value).second) pending.emplace_back(value, blamed);
    }
  };
  follow(controls, fork);
  while (!pending.empty()) {
    auto [value, blamed] = pending.back();
    pending.pop_back();
    mlir::Operation* op = value.getDefiningOp();
    if (op == nullptr) {
      follow(incoming(value.getParentBlock()->getParentOp(), value), blamed);
    } else if (op->getNumRegions() > 0) {
      follow(incoming(op, value), blamed);
      follow(analysis::controls_of(op), is_jump(op) ? op : blamed);
    } else if (llvm::none_of(op->getOperands(), differs)) {
      return {blamed, op};
    } else {
      follow(op->getOperands(), blamed);
    }
  }
  return {fork, fork};
}

std::string describe(mlir::Operation* source) {
  const std::string line = ir::line_of(source->getLoc());
  if (llvm::isa<ir::PositionOp>(source))
    return ir::name_at(source->getLoc(), "the unit's position").str();
  auto load = llvm::dyn_cast<ir::LoadOp>(source);
  if (!load) return "the " + ir::facts_of(source).origin.str() + " at " + line;
  return (load.is_local() ? "the read of a local array at " : "the read of writable memory at ") +
         line;
}

llvm::StringRef advice(Cause cause, Level level) {
  if (level == Level::warpgroup)
    return "decide by warpgroup_pos(), or by what the whole cube shares";
  if (level == Level::plane) return "decide by plane_pos(), or by what the whole plane shares";
  if (!llvm::isa<ir::PositionOp>(cause.source)) {
    return "if it is the same in the whole cube, say so with uniform_load or assume_uniform";
  }
  if (ir::name_at(cause.fork->getLoc(), "") == "return")
    return "guard the loads and stores instead of returning early";
  return "let every unit take the same way, and guard the loads and stores instead";
}

mlir::LogicalResult verify_whole_groups(mlir::Operation* op, const ir::Convergence& meeting,
                                        ir::Kernel kernel) {
  const unsigned size =
      meeting.level == Level::warpgroup ? ir::warpgroup_size : ir::plane_size_of(kernel);
  if (meeting.level == Level::cube || ir::units_of(kernel) % size == 0) return mlir::success();
  return ir::reject(op->getLoc(), ErrorKind::invalid_kernel)
         << meeting.spelling << " needs a multiple of " << size << " units in the cube, not "
         << ir::units_of(kernel);
}

mlir::LogicalResult verify(mlir::Operation* op, const ir::Convergence& meeting,
                           const analysis::Uniformity& uniformity) {
  const Level level = meeting.level;
  if (uniformity.of(op->getBlock()) < level) {
    mlir::Operation* fork = op->getParentOp();
    while (uniformity.of(fork->getBlock()) < level) fork = fork->getParentOp();
    const Cause cause = find_cause(fork, analysis::controls_of(fork), level, uniformity);
    mlir::InFlightDiagnostic error = ir::reject(op->getLoc(), ErrorKind::invalid_kernel);
    error << meeting.spelling << " is not reached by every unit of the "
          << ir::stringifyLevel(level);
    error.attachNote(cause.fork->getLoc())
        << "because this " << ir::name_at(cause.fork->getLoc(), "branch") << " depends on "
        << describe(cause.source) << "\n  " << advice(cause, level);
    return error;
  }
  if (llvm::all_of(meeting.agreed,
                   [&](Value value) { return uniformity.dynamic(value) >= level; })) {
    return mlir::success();
  }
  const Cause cause = find_cause(op, meeting.agreed, level, uniformity);
  return ir::reject(op->getLoc(), ErrorKind::invalid_kernel)
         << meeting.spelling << " must be the same for every unit of the "
         << ir::stringifyLevel(level) << ", but depends on " << describe(cause.source) << "\n  "
         << advice(cause, level);
}

}  // namespace

mlir::LogicalResult verify_barriers(ir::Kernel kernel) {
  std::optional<analysis::Uniformity> uniformity;
  const mlir::WalkResult walk = kernel.walk([&](mlir::Operation* op) -> mlir::WalkResult {
    const ir::Convergence meeting = ir::facts_of(op).convergence;
    if (meeting.level == Level::none) return mlir::success();
    if (failed(verify_whole_groups(op, meeting, kernel))) return mlir::failure();
    if (op->getParentOp() == kernel && meeting.agreed.empty()) return mlir::success();
    if (!uniformity) uniformity.emplace(kernel);
    return verify(op, meeting, *uniformity);
  });
  uniformity.reset();
  kernel.walk([](ir::WholePlaneOp mark) { mark.erase(); });
  return mlir::failure(walk.wasInterrupted());
}

}  // namespace cubist::passes
