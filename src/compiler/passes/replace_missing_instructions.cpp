#include <functional>
#include <optional>

#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/builder.hpp"
#include "compiler/passes/inline_calls.hpp"
#include "compiler/passes/passes.hpp"
#include "cubist/lang/float_parts.hpp"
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

/// A division by a power of two is a product, which every target rounds correctly.
void multiply_instead(ir::Builder& b, mlir::arith::DivFOp division) {
  llvm::APFloat divisor(0.0);
  llvm::APFloat inverse(0.0);
  if (!mlir::matchPattern(division.getRhs(), mlir::m_ConstantFloat(&divisor)) ||
      !divisor.getExactInverse(&inverse))
    return;
  b.stand_before(division);
  const mlir::Value factor =
      b.constant(division.getType(), inverse.bitcastToAPInt().getZExtValue());
  division.replaceAllUsesWith(
      b.make<mlir::arith::MulFOp>(division.getLhs(), factor, division.getFastmath()).getResult());
  division.erase();
}

/// Takes out of a vector's division each lane that has a constant divisor. Another lane stands in,
/// which a driver then computes only once.
void divide_constant_lanes_apart(ir::Builder& b, mlir::arith::DivFOp division) {
  if (!division.getRhs().getDefiningOp<ir::InsertOp>()) return;
  b.stand_before(division);
  const auto lane_of = [&](mlir::Value vector, unsigned k) {
    return b.createOrFold<ir::ExtractOp>(vector, b.word(k));
  };
  for (unsigned k = 1; k < ir::lanes_of(division.getType()); ++k) {
    const mlir::Value divisor = lane_of(division.getRhs(), k);
    if (!mlir::matchPattern(divisor, mlir::m_Constant())) continue;
    const mlir::Value place = b.word(k);
    auto apart =
        b.make<mlir::arith::DivFOp>(lane_of(division.getLhs(), k), divisor, division.getFastmath());
    for (mlir::OpOperand& operand : division->getOpOperands()) {
      operand.set(b.make<ir::InsertOp>(lane_of(operand.get(), 0), operand.get(), place));
    }
    const mlir::OpBuilder::InsertionGuard position(b);
    b.setInsertionPointAfter(division);
    auto joined = b.make<ir::InsertOp>(apart, division, place);
    division.getResult().replaceAllUsesExcept(joined, joined);
  }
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
  const auto exact = [&](Op name, bool is_promised,
                         Feature in_hardware) -> std::optional<polyfill::Routine> {
    if (!is_promised || target.has(in_hardware) || may_be_approximate(op)) return std::nullopt;
    const Element element = lane.isF64() ? Element::f64 : Element::f32;
    return {{name, element, element, 0}};
  };
  const Guarantees& promises = target.guarantees;
  if (llvm::isa<math::FmaOp>(op)) return exact(Op::fma, promises.fused_fma, Feature::fused_fma);
  if (llvm::isa<math::SqrtOp>(op))
    return exact(Op::sqrt, promises.exact_division, Feature::exact_division);
  if (llvm::isa<mlir::arith::DivFOp>(op))
    return exact(Op::div, promises.exact_division, Feature::exact_division);
  return std::nullopt;
}

void use_routines(ir::Function function, const Target& target,
                  llvm::function_ref<bool(mlir::Operation*)> is_chosen) {
  ir::Builder b(function);
  function.walk([&](mlir::Operation* op) {
    const std::optional<polyfill::Routine> routine = routine_for(op, target);
    if (!routine || !is_chosen(op)) return;
    b.stand_before(op);
    const mlir::Type type = op->getResult(0).getType();
    const Type result{routine->to, static_cast<int>(ir::lanes_of(type))};
    const mlir::Value value = b.make<ir::RoutineOp>(
        ir::to_ir(b.getContext(), result, 0), trace::name_of(routine->op), op->getOperands(),
        Type{routine->from}.name(), result.lane().name(), 0);
    op->getResult(0).replaceAllUsesWith(b.resize(value, ir::width_of(type)));
    op->erase();
  });
}

/// Replaces the operations that `is_chosen` and the target lacks, and expands their routines.
mlir::LogicalResult replace(ir::Kernel kernel, const Target& target,
                            llvm::function_ref<bool(mlir::Operation*)> is_chosen) {
  for (const ir::Function function : ir::functions_of(kernel))
    use_routines(function, target, is_chosen);
  if (failed(expand_routines(kernel, target))) return mlir::failure();
  inline_calls(kernel);
  return mlir::success();
}

}  // namespace

mlir::LogicalResult replace_missing_instructions(ir::Kernel kernel, const Target& target) {
  for (ir::Function function : ir::functions_of(kernel)) {
    ir::Builder b(function);
    function.walk([&](mlir::arith::DivFOp division) {
      if (routine_for(division, target)) divide_constant_lanes_apart(b, division);
    });
    function.walk([&](mlir::arith::DivFOp division) { multiply_instead(b, division); });
  }
  // `fma` comes last, since the routines for division and roots need it fused.
  const auto is_fma = llvm::IsaPred<math::FmaOp>;
  if (failed(replace(kernel, target, std::not_fn(is_fma)))) return mlir::failure();
  return target.has(Feature::fused_fma) ? mlir::success() : replace(kernel, target, is_fma);
}

}  // namespace cubist::passes
