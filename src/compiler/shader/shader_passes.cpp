#include "compiler/shader/shader_passes.hpp"

#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

namespace cubist::passes {

bool has_narrow_lanes(mlir::Type type) {
  const mlir::Type lane = mlir::getElementTypeOrSelf(type);
  return lane.isInteger(8) || lane.isInteger(16);
}

bool compares_with_sign(mlir::Operation* op) {
  using enum mlir::arith::CmpIPredicate;
  auto compare = llvm::dyn_cast<mlir::arith::CmpIOp>(op);
  return compare && llvm::is_contained({slt, sle, sgt, sge}, compare.getPredicate());
}

bool counter_may_wrap(mlir::scf::ForOp loop) {
  const std::optional<llvm::APInt> step = loop.getConstantStep();
  llvm::APInt end;
  if (!step) return true;
  if (step->isOne()) return false;
  if (!mlir::matchPattern(loop.getUpperBound(), mlir::m_ConstantInt(&end))) return true;
  bool wraps = false;
  std::ignore = loop.getUnsignedCmp() ? end.uadd_ov(*step, wraps) : end.sadd_ov(*step, wraps);
  return wraps || step->isNegative();
}

}  // namespace cubist::passes
