#include <string>
#include <vector>

#include <llvm/ADT/DenseSet.h>

#include "analysis/uniformity.hpp"
#include "ir/location.hpp"
#include "passes/passes.hpp"

namespace cubist::passes {
namespace {

namespace scf = mlir::scf;
using ir::Level;
using mlir::Value;

/// What the user wrote, if every unit of the cube must reach it.
llvm::StringRef spelling(mlir::Operation* op) {
  if (auto barrier = llvm::dyn_cast<ir::BarrierOp>(op); barrier && ir::is_cube_barrier(op)) {
    return barrier.getKind() == ir::BarrierKind::cube ? "sync_cube()" : "sync_storage()";
  }
  auto promise = llvm::dyn_cast<ir::AssumeUniformOp>(op);
  return promise && promise.getLevel() == Level::cube ? "assume_uniform()" : "";
}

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
  mlir::Operation* fork;    ///< The branch, loop or jump that parts the cube.
  mlir::Operation* source;  ///< Where its condition starts to differ between units.
};

Cause find_cause(mlir::Operation* fork, const analysis::Uniformity& uniformity) {
  const auto differs = [&](Value value) { return uniformity.dynamic(value) < Level::cube; };
  std::vector<std::pair<Value, mlir::Operation*>> pending;
  llvm::DenseSet<Value> seen;
  const auto follow = [&](mlir::ValueRange values, mlir::Operation* blamed) {
    for (const Value value : values) {
      if (differs(value) && seen.insert(value).second) pending.emplace_back(value, blamed);
    }
  };
  follow(analysis::controls_of(fork), fork);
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
  if (llvm::isa<ir::AtomicOp, ir::CompareExchangeOp>(source)) return "the atomic at " + line;
  auto load = llvm::dyn_cast<ir::LoadOp>(source);
  if (!load) return "the plane operation at " + line;
  return (ir::space_of(load.getMemory()) == ir::Space::local ? "the read of a local array at "
                                                             : "the read of writable memory at ") +
         line;
}

llvm::StringRef advice(Cause cause) {
  if (!llvm::isa<ir::PositionOp>(cause.source)) {
    return "if it is the same in the whole cube, say so with uniform_load or assume_uniform";
  }
  if (ir::name_at(cause.fork->getLoc(), "") == "return")
    return "guard the loads and stores instead of returning early";
  return "let every unit take the same way, and guard the loads and stores instead";
}

}  // namespace

mlir::LogicalResult verify_barriers(ir::Kernel kernel) {
  std::vector<mlir::Operation*> barriers;
  kernel.walk([&](mlir::Operation* op) {
    if (!spelling(op).empty() && op->getParentOp() != kernel) barriers.push_back(op);
  });
  if (barriers.empty()) return mlir::success();

  const analysis::Uniformity uniformity(kernel);
  for (mlir::Operation* barrier : barriers) {
    if (uniformity.of(barrier->getBlock()) >= Level::cube) continue;
    mlir::Operation* fork = barrier->getParentOp();
    while (uniformity.of(fork->getBlock()) < Level::cube) fork = fork->getParentOp();
    const Cause cause = find_cause(fork, uniformity);
    mlir::InFlightDiagnostic error = ir::reject(barrier->getLoc(), ErrorKind::invalid_kernel);
    error << spelling(barrier) << " is not reached by every unit of the cube";
    error.attachNote(cause.fork->getLoc())
        << "because this " << ir::name_at(cause.fork->getLoc(), "branch") << " depends on "
        << describe(cause.source) << "\n  " << advice(cause);
    return error;
  }
  return mlir::success();
}

}  // namespace cubist::passes
