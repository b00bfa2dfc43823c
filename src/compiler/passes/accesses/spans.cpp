#include "compiler/passes/accesses/spans.hpp"

#include <algorithm>

#include <llvm/ADT/TypeSwitch.h>
#include <llvm/IR/Instructions.h>

#include "compiler/ir/predicate.hpp"
#include "compiler/passes/accesses/checks.hpp"

namespace cubist::passes {
namespace {

namespace arith = mlir::arith;
using mlir::Value;
using Predicate = ir::Builder::Predicate;
using MaybeSpan = std::optional<Span>;

/// An extent that is too large to know. The product of two fits 64 bits.
constexpr std::uint64_t saturated = std::uint64_t{1} << 31;
constexpr int max_depth = 32;

}  // namespace

Value greatest_like(ir::Builder& builder, Value like, bool is_signed) {
  return builder.constant_like(like, llvm::maxUIntN(ir::width_of(like) - (is_signed ? 1 : 0)));
}

MaybeSpan Spans::of(Value value, int depth) {
  if (is_known_(value)) return Span{value};
  if (!value.getType().isInteger(32) && !value.getType().isInteger(64)) return std::nullopt;
  if (const auto known = found_.find(value); known != found_.end()) return known->second;
  if (depth > max_depth) return std::nullopt;
  mlir::Operation* op = value.getDefiningOp();
  const MaybeSpan span = op != nullptr
                             ? derive(op, depth + 1)
                             : of_counter(llvm::cast<mlir::BlockArgument>(value), depth + 1);
  return found_[value] = span;
}

Span Spans::up_to(Value like, std::uint64_t greatest) {
  return {b_.constant_like(like, 0), b_.constant(b_.getI64Type(), std::min(greatest, saturated))};
}

Value Spans::to_extent(Value value) {
  return b_.createOrFold<arith::MinUIOp>(b_.resize(value, 64),
                                         b_.constant(b_.getI64Type(), saturated));
}

Value Spans::sum(Value a, Value b) {
  if (!a || !b) return a ? a : b;
  return to_extent(b_.createOrFold<arith::AddIOp>(a, b));
}

MaybeSpan Spans::scaled(Span span, Value factor) {
  if (ir::constant_integer(factor).value_or(0) >= saturated) return std::nullopt;
  return Span{b_.createOrFold<arith::MulIOp>(span.base, factor),
              to_extent(b_.createOrFold<arith::MulIOp>(span.extent, to_extent(factor)))};
}

/// From the unsigned limit in the loop's own test.
MaybeSpan Spans::of_tested(mlir::BlockArgument counter, mlir::scf::WhileOp loop, int depth) {
  if (counter.getOwner() != loop.getAfterBody()) return std::nullopt;
  const Value tested = loop.getConditionOp().getArgs()[counter.getArgNumber()];
  for (const Value condition : conjuncts_of(loop.getConditionOp().getCondition())) {
    auto test = condition.getDefiningOp<arith::CmpIOp>();
    if (!test || test.getPredicate() != Predicate::ult || test.getLhs() != tested) continue;
    const MaybeSpan end = of(test.getRhs(), depth);
    if (!end || end->extent) continue;
    return Span{b_.constant_like(counter, 0),
                to_extent(b_.createOrFold<arith::SubIOp>(end->base, b_.constant_like(counter, 1)))};
  }
  return std::nullopt;
}

MaybeSpan Spans::of_counter(mlir::BlockArgument counter, int depth) {
  if (auto loop = llvm::dyn_cast<mlir::scf::WhileOp>(counter.getOwner()->getParentOp()))
    return of_tested(counter, loop, depth);
  auto loop = llvm::dyn_cast<mlir::scf::ForOp>(counter.getOwner()->getParentOp());
  if (!loop || counter != loop.getInductionVar()) return std::nullopt;
  const MaybeSpan start = of(loop.getLowerBound(), depth);
  const MaybeSpan end = of(loop.getUpperBound(), depth);
  if (!start || !end || start->extent || end->extent) return std::nullopt;
  Value last = b_.createOrFold<arith::SubIOp>(
      b_.createOrFold<arith::SubIOp>(end->base, start->base), b_.constant_like(counter, 1));
  if (const auto step = ir::constant_integer(loop.getStep())) {
    last = b_.createOrFold<arith::SubIOp>(
        last, b_.createOrFold<arith::RemUIOp>(last, b_.constant_like(last, *step)));
  }
  const Value enters =
      b_.compare(loop.getUnsignedCmp() ? Predicate::ult : Predicate::slt, start->base, end->base);
  return Span{start->base, to_extent(b_.select(enters, last, b_.constant_like(last, 0)))};
}

/// From its limits alone, whatever it clamps.
MaybeSpan Spans::of_clamp(mlir::Operation* op, int depth) {
  // The operand that is known, and the other one.
  const auto split = [&](mlir::Operation* of_op) -> std::pair<Value, Value> {
    for (const unsigned k : {1, 0}) {
      if (const MaybeSpan limit = of(of_op->getOperand(k), depth); limit && !limit->extent)
        return {limit->base, of_op->getOperand(1 - k)};
    }
    return {};
  };
  const auto [outer, clamped] = split(op);
  if (!outer) return std::nullopt;
  if (llvm::isa<arith::MinUIOp>(op)) return Span{b_.constant_like(outer, 0), to_extent(outer)};
  const bool is_minimum = llvm::isa<arith::MinSIOp>(op);
  mlir::Operation* first = clamped.getDefiningOp();
  if (is_minimum ? !llvm::isa_and_present<arith::MaxSIOp>(first)
                 : !llvm::isa_and_present<arith::MinSIOp>(first)) {
    return std::nullopt;
  }
  const Value inner = split(first).first;
  if (!inner) return std::nullopt;
  const Value low = is_minimum ? b_.createOrFold<arith::MinSIOp>(inner, outer) : outer;
  const Value high = is_minimum ? outer : b_.createOrFold<arith::MaxSIOp>(inner, outer);
  return Span{low, to_extent(b_.createOrFold<arith::SubIOp>(high, low))};
}

MaybeSpan Spans::derive(mlir::Operation* op, int depth) {
  if (op->getNumResults() != 1 || op->getNumRegions() != 0 || !mlir::isPure(op))
    return std::nullopt;
  const Value result = op->getResult(0);
  if (is_unit_position(op)) return up_to(result, ir::units_of(b_.kernel()) - 1);

  const auto in =
      llvm::map_to_vector(op->getOperands(), [&](Value value) { return of(value, depth); });
  if (llvm::all_of(in, [](const MaybeSpan& span) { return span && !span->extent; })) {
    mlir::Operation* once = b_.clone(*op);
    once->setOperands(llvm::map_to_vector(in, [](const MaybeSpan& span) { return span->base; }));
    return Span{once->getResult(0)};
  }
  const auto constant = ir::constant_integer(op->getOperands().back());
  if (constant && llvm::isa<arith::AndIOp>(op)) return up_to(result, *constant);
  if (constant && llvm::isa<arith::RemUIOp>(op)) return up_to(result, *constant - 1);
  if (llvm::isa<arith::MinUIOp, arith::MinSIOp, arith::MaxSIOp>(op)) return of_clamp(op, depth);
  if (!llvm::all_of(in, [](const MaybeSpan& span) { return span.has_value(); }))
    return std::nullopt;

  const Span x = *in.front();
  const Span y = *in.back();
  const auto quotient = [&](std::uint64_t divisor) -> MaybeSpan {
    const std::uint64_t extent = ir::constant_integer(x.extent).value_or(saturated);
    if (ir::constant_integer(x.base) != 0 || extent == saturated) return std::nullopt;
    return up_to(result, extent / divisor);
  };
  const bool is_short_shift = constant && *constant < 31;
  return llvm::TypeSwitch<mlir::Operation*, MaybeSpan>(op)
      .Case([&](arith::AddIOp) {
        return Span{b_.createOrFold<arith::AddIOp>(x.base, y.base), sum(x.extent, y.extent)};
      })
      .Case([&](arith::SubIOp) {
        Value base = b_.createOrFold<arith::SubIOp>(x.base, y.base);
        if (y.extent)
          base = b_.createOrFold<arith::SubIOp>(base, b_.resize(y.extent, ir::width_of(base)));
        return Span{base, sum(x.extent, y.extent)};
      })
      .Case([&](arith::MulIOp) -> MaybeSpan {
        if (x.extent && y.extent) return std::nullopt;
        return x.extent ? scaled(x, y.base) : scaled(y, x.base);
      })
      .Case([&](arith::ShLIOp) {
        return is_short_shift ? scaled(x, b_.constant_like(result, 1U << *constant)) : std::nullopt;
      })
      .Case([&](arith::DivUIOp) { return constant ? quotient(*constant) : std::nullopt; })
      .Case(
          [&](arith::ShRUIOp) { return is_short_shift ? quotient(1U << *constant) : std::nullopt; })
      .Case(
          [&](arith::TruncIOp) { return Span{b_.resize(x.base, ir::width_of(result)), x.extent}; })
      .Default(MaybeSpan{});
}

Value Spans::always(Predicate predicate, Span span, Value bound) {
  const Value at_base = b_.createOrFold<arith::CmpIOp>(predicate, span.base, bound);
  if (!span.extent) return at_base;
  // From the base, the span may grow until it meets the bound or wraps.
  const llvm::CmpInst::Predicate kind = ir::to_llvm(predicate);
  const bool is_above = llvm::ICmpInst::isGT(kind) || llvm::ICmpInst::isGE(kind);
  const Value limit = is_above ? greatest_like(b_, bound, llvm::CmpInst::isSigned(kind)) : bound;
  const Value room = to_extent(b_.createOrFold<arith::SubIOp>(limit, span.base));
  const bool may_touch = is_above || llvm::ICmpInst::isLE(kind);
  const Value touches =
      b_.createOrFold<arith::AddIOp>(room, b_.constant_like(room, may_touch ? 1 : 0));
  return b_.createOrFold<arith::AndIOp>(
      at_base, b_.compare(Predicate::ult, span.extent, to_extent(touches)));
}

}  // namespace cubist::passes
