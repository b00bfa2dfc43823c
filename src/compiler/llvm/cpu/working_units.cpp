#include "compiler/llvm/cpu/working_units.hpp"

#include "compiler/llvm/cpu/passes/copying.hpp"

namespace cubist::cpu {
namespace {

namespace arith = mlir::arith;
using Predicate = arith::CmpIPredicate;

/// The one branch that holds all the effects of a stretch, if there is one.
mlir::scf::IfOp only_branch(ir::EachPlaneOp stretch) {
  mlir::scf::IfOp found;
  for (mlir::Operation& op : *stretch.getBody()) {
    if (llvm::isa<ir::LoadOp>(op) || mlir::isMemoryEffectFree(&op)) continue;
    if (found || !llvm::isa<mlir::scf::IfOp>(op)) return nullptr;
    found = llvm::cast<mlir::scf::IfOp>(op);
  }
  return found;
}

/// How many units share each value of `position`; 0 if it is not the unit's position over a number.
std::uint64_t units_per_step(mlir::Value position) {
  if (is_unit_position(position.getDefiningOp())) return 1;
  auto quotient = position.getDefiningOp<arith::DivUIOp>();
  if (!quotient || !is_unit_position(quotient.getLhs().getDefiningOp())) return 0;
  return ir::constant_integer(quotient.getRhs()).value_or(0);
}

}  // namespace

llvm::Value* working_units(const Plane& plane, ir::EachPlaneOp stretch, unsigned units) {
  lowering::Builder& b = plane.b;
  llvm::Value* all = b.getInt64(units);
  mlir::scf::IfOp branch = only_branch(stretch);
  auto test = branch ? branch.getCondition().getDefiningOp<arith::CmpIOp>() : nullptr;
  if (!test || stretch->isAncestor(test.getRhs().getParentBlock()->getParentOp())) return all;
  const auto is_idle = [](mlir::Block* arm) {
    return arm == nullptr || llvm::hasSingleElement(*arm);
  };
  if (!is_idle(branch.thenBlock()) && !is_idle(branch.elseBlock())) return all;
  const Predicate works = is_idle(branch.elseBlock()) ? test.getPredicate()
                                                      : arith::invertPredicate(test.getPredicate());
  const std::uint64_t step = units_per_step(test.getLhs());
  if (step == 0 || step > units || (works != Predicate::ult && works != Predicate::eq)) return all;

  const auto at_most_all = [&](llvm::Value* count) {
    return b.CreateSelect(b.CreateICmpULT(count, all), count, all);
  };
  llvm::Value* steps = at_most_all(b.CreateZExt(plane[test.getRhs()].value, b.getInt64Ty()));
  if (works == Predicate::eq) steps = b.CreateAdd(steps, b.getInt64(1));
  return at_most_all(b.CreateMul(steps, b.getInt64(step)));
}

}  // namespace cubist::cpu
