#include <optional>

#include <mlir/IR/TypeUtilities.h>

#include "cubist/lang/float_parts.hpp"
#include "ir/builder.hpp"
#include "passes/passes.hpp"
#include "polyfill/polyfill.hpp"

namespace cubist::passes {
namespace {

namespace math = mlir::math;
using trace::Op;

bool may_be_approximate(mlir::Operation* op) {
  using enum mlir::arith::FastMathFlags;
  const auto flags = llvm::cast<mlir::arith::ArithFastMathInterface>(op).getFastMathFlagsAttr();
  return op->hasAttr(ir::relaxed_precision_attribute) ||
         (flags && mlir::arith::bitEnumContainsAny(flags.getValue(), afn | arcp));
}

std::optional<polyfill::Routine> routine_for(mlir::Operation* op, const Target& target) {
  if (op->getNumResults() != 1) return std::nullopt;
  const mlir::Type lane = mlir::getElementTypeOrSelf(op->getResult(0));
  const auto count = [&](Op name, Feature any_width) -> std::optional<polyfill::Routine> {
    if (lane.isInteger(32) || target.has(any_width)) return std::nullopt;
    return {{name, detail::unsigned_element(ir::bytes_of(lane)), Element::u32, 0}};
  };
  if (llvm::isa<math::CtPopOp>(op)) return count(Op::popcount, Feature::any_width_popcount);
  if (llvm::isa<math::CountLeadingZerosOp>(op)) {
    return count(Op::countl_zero, Feature::any_width_zero_counts);
  }
  if (llvm::isa<math::CountTrailingZerosOp>(op)) {
    return count(Op::countr_zero, Feature::any_width_zero_counts);
  }
  const bool emulates_fma = target.guarantees.fused_fma && !target.has(Feature::fused_fma);
  if (llvm::isa<math::FmaOp>(op) && emulates_fma && !may_be_approximate(op)) {
    const Element element = lane.isF64() ? Element::f64 : Element::f32;
    return {{Op::fma, element, element, 0}};
  }
  return std::nullopt;
}

}  // namespace

mlir::LogicalResult replace_missing_instructions(ir::Kernel kernel, const Target& target) {
  ir::Builder b(kernel);
  kernel.walk([&](mlir::Operation* op) {
    const std::optional<polyfill::Routine> routine = routine_for(op, target);
    if (!routine) return;
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
    const mlir::Type type = op->getResult(0).getType();
    const Type result{routine->to, static_cast<int>(ir::lanes_of(type))};
    const mlir::Value value = b.make<ir::RoutineOp>(
        ir::to_ir(b.getContext(), result, 0), trace::name_of(routine->op), op->getOperands(),
        Type{routine->from}.name(), result.lane().name(), 0);
    op->getResult(0).replaceAllUsesWith(
        b.resize(value, mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth()));
    op->erase();
  });
  return expand_routines(kernel, target);
}

}  // namespace cubist::passes
