#include "compiler/analysis/ranges.hpp"

#include <optional>
#include <tuple>

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/ScopedHashTable.h>
#include <llvm/ADT/TypeSwitch.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/Instructions.h>
#include <mlir/IR/Matchers.h>

#include "compiler/ir/predicate.hpp"

namespace cubist::analysis {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using llvm::CmpInst;
using llvm::ConstantRange;
using mlir::Value;
using Predicate = CmpInst::Predicate;

/// How far a query looks back through operands, for values made before a guard narrowed them.
constexpr int lookback = 3;
constexpr unsigned max_carried_values = 16;
/// How far a condition is taken apart.
constexpr int max_condition_depth = 16;

ConstantRange below(Value value, std::uint64_t end) {
  return ConstantRange::getNonEmpty(llvm::APInt::getZero(ir::width_of(value)),
                                    llvm::APInt(ir::width_of(value), end));
}

class Walk {
 public:
  explicit Walk(ir::Kernel kernel)
      : units_(ir::units_of(kernel)),
        index_limit_(std::uint64_t{1} << (ir::index_bits_of(kernel) - 1)) {}

  std::vector<std::pair<Value, std::uint64_t>> decided;
  llvm::DenseMap<Value, std::uint64_t> upper_bounds;

  /// `enter` adds the facts that hold throughout the block.
  void visit(mlir::Block& block, llvm::function_ref<void()> enter) {
    const Ranges::ScopeTy range_scope(ranges_);
    const Orders::ScopeTy order_scope(orders_);
    enter();
    for (const Value argument : block.getArguments()) note_bound(argument);
    for (mlir::Operation& op : block) visit(op);
  }

 private:
  using Ranges = llvm::ScopedHashTable<Value, std::optional<ConstantRange>>;
  enum class Order : std::uint8_t { unknown, at_most, less };
  /// How `a` compares with `b`, for `(a, b, is_signed)`.
  using Orders = llvm::ScopedHashTable<std::tuple<Value, Value, int>, Order>;

  void visit(mlir::Operation& op) {
    if (auto branch = llvm::dyn_cast<scf::IfOp>(op)) {
      visit(*branch.thenBlock(), [&] { assume(branch.getCondition(), true); });
      if (branch.elseBlock() != nullptr)
        visit(*branch.elseBlock(), [&] { assume(branch.getCondition(), false); });
    } else if (auto counted = llvm::dyn_cast<scf::ForOp>(op)) {
      visit(*counted.getBody(), [&] {
        const bool is_unsigned = counted.getUnsignedCmp();
        assume(is_unsigned ? CmpInst::ICMP_UGE : CmpInst::ICMP_SGE, counted.getInductionVar(),
               counted.getLowerBound());
        assume(is_unsigned ? CmpInst::ICMP_ULT : CmpInst::ICMP_SLT, counted.getInductionVar(),
               counted.getUpperBound());
        bound_carried_values(counted);
      });
    } else if (auto loop = llvm::dyn_cast<scf::WhileOp>(op)) {
      visit(*loop.getBeforeBody(), [] {});
      visit(*loop.getAfterBody(), [&] { assume(loop.getConditionOp().getCondition(), true); });
    } else if (auto product = llvm::dyn_cast<arith::MulUIExtendedOp>(op)) {
      if (product.getHigh().getType().isInteger() && never_overflows(product))
        decided.emplace_back(product.getHigh(), 0);
    } else if (op.getNumResults() == 1 && op.getResult(0).getType().isInteger()) {
      if (auto compare = llvm::dyn_cast<arith::CmpIOp>(op)) decide(compare);
      narrow(op.getResult(0), derive(op.getResult(0), 0));
      note_bound(op.getResult(0));
    }
  }

  /// Where it is defined, so that it holds at every use.
  void note_bound(Value value) {
    if (!value.getType().isInteger()) return;
    if (const ConstantRange known = range(value, 0); !known.isFullSet() && !known.isEmptySet())
      upper_bounds[value] = known.getUnsignedMax().getZExtValue();
  }

  /// Finds the ranges of those that only take turns, as the offsets of double buffers do. A range
  /// that still grows after a few trips is given up.
  void bound_carried_values(scf::ForOp loop) {
    if (loop.getNumRegionIterArgs() > max_carried_values) return;
    llvm::SmallVector<std::pair<mlir::BlockArgument, ConstantRange>> guesses;
    for (const auto [carried, first] : llvm::zip(loop.getRegionIterArgs(), loop.getInitArgs())) {
      if (carried.getType().isInteger()) guesses.emplace_back(carried, range(first, lookback));
    }
    for (int trip = 0, grown = 1; grown != 0; ++trip) {
      const Ranges::ScopeTy scope(ranges_);
      for (const auto& [carried, guess] : guesses) narrow(carried, guess);
      grown = 0;
      for (auto& [carried, guess] : guesses) {
        const ConstantRange next = range(loop.getTiedLoopYieldedValue(carried)->get(), lookback);
        if (guess.contains(next)) continue;
        ++grown;
        guess =
            trip < lookback ? guess.unionWith(next) : ConstantRange::getFull(next.getBitWidth());
      }
    }
    for (const auto& [carried, guess] : guesses) narrow(carried, guess);
  }

  /// An argument of a loop's body is the value that the loop's test passed on.
  static Value origin(Value value) {
    const auto argument = llvm::dyn_cast<mlir::BlockArgument>(value);
    auto loop =
        argument ? llvm::dyn_cast<scf::WhileOp>(argument.getOwner()->getParentOp()) : nullptr;
    if (!loop || argument.getOwner() != loop.getAfterBody()) return value;
    return origin(loop.getConditionOp().getArgs()[argument.getArgNumber()]);
  }

  ConstantRange range(Value value, int depth) {
    value = origin(value);
    const ConstantRange known =
        ranges_.lookup(value).value_or(ConstantRange::getFull(ir::width_of(value)));
    return depth > 0 ? known.intersectWith(derive(value, depth - 1)) : known;
  }

  void narrow(Value value, const ConstantRange& to) {
    if (!to.isFullSet()) ranges_.insert(origin(value), range(value, 0).intersectWith(to));
  }

  ConstantRange derive(Value value, int depth) {
    const unsigned width = ir::width_of(value);
    mlir::Operation* op = value.getDefiningOp();
    if (llvm::APInt constant; mlir::matchPattern(value, mlir::m_ConstantInt(&constant)))
      return constant;
    if (op == nullptr) return ConstantRange::getFull(width);
    const auto in = [&](unsigned k) { return range(op->getOperand(k), depth); };
    return llvm::TypeSwitch<mlir::Operation*, ConstantRange>(op)
        .Case([&](ir::PositionOp position) {
          return below(value, position.getWhich() == ir::Coordinate::unit
                                  ? units_
                                  : (index_limit_ / units_) + 1);
        })
        .Case([&](ir::LengthOp) { return below(value, index_limit_); })
        .Case([&](arith::AddIOp) { return in(0).add(in(1)); })
        .Case([&](arith::SubIOp) { return in(0).sub(in(1)); })
        .Case([&](arith::MulIOp) { return in(0).multiply(in(1)); })
        .Case([&](arith::DivUIOp) { return in(0).udiv(in(1)); })
        .Case([&](arith::RemUIOp) { return in(0).urem(in(1)); })
        .Case([&](arith::AndIOp) { return in(0).binaryAnd(in(1)); })
        .Case([&](arith::OrIOp) { return in(0).binaryOr(in(1)); })
        .Case([&](arith::XOrIOp) { return in(0).binaryXor(in(1)); })
        .Case([&](arith::ShLIOp) { return in(0).shl(in(1)); })
        .Case([&](arith::ShRUIOp) { return in(0).lshr(in(1)); })
        .Case([&](arith::ShRSIOp) { return in(0).ashr(in(1)); })
        .Case([&](arith::MinUIOp) { return in(0).umin(in(1)); })
        .Case([&](arith::MaxUIOp) { return in(0).umax(in(1)); })
        .Case([&](arith::MinSIOp) { return in(0).smin(in(1)); })
        .Case([&](arith::MaxSIOp) { return in(0).smax(in(1)); })
        .Case([&](arith::ExtUIOp) { return in(0).zeroExtend(width); })
        .Case([&](arith::ExtSIOp) { return in(0).signExtend(width); })
        .Case([&](arith::TruncIOp) { return in(0).truncate(width); })
        .Case([&](arith::SelectOp) { return in(1).unionWith(in(2)); })
        .Default([&](mlir::Operation*) { return ConstantRange::getFull(width); });
  }

  void assume(Predicate predicate, Value a, Value b) {
    narrow(a, ConstantRange::makeAllowedICmpRegion(predicate, range(b, lookback)));
    narrow(b, ConstantRange::makeAllowedICmpRegion(CmpInst::getSwappedPredicate(predicate),
                                                   range(a, lookback)));
    if (llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isGE(predicate)) std::swap(a, b);
    if (predicate == CmpInst::ICMP_EQ) {
      for (const bool is_signed : {false, true}) {
        note(Order::at_most, origin(a), origin(b), is_signed);
        note(Order::at_most, origin(b), origin(a), is_signed);
      }
    } else if (predicate != CmpInst::ICMP_NE) {
      note(CmpInst::isStrictPredicate(predicate) ? Order::less : Order::at_most, origin(a),
           origin(b), CmpInst::isSigned(predicate));
    }
  }

  void note(Order order, Value a, Value b, bool is_signed, int depth = lookback) {
    orders_.insert({a, b, is_signed}, std::max(order, orders_.lookup({a, b, is_signed})));
    mlir::Operation* bound = b.getDefiningOp();
    const bool is_minimum = is_signed ? llvm::isa_and_present<arith::MinSIOp>(bound)
                                      : llvm::isa_and_present<arith::MinUIOp>(bound);
    if (!is_minimum || depth == 0) return;
    for (const Value limit : bound->getOperands())
      note(order, a, origin(limit), is_signed, depth - 1);
  }

  void assume(Value condition, bool truth, int depth = max_condition_depth) {
    mlir::Operation* op = condition.getDefiningOp();
    if (op == nullptr || depth == 0 || range(condition, 0).isSingleElement()) return;
    narrow(condition, llvm::APInt(1, truth ? 1 : 0));
    const auto is = [](Value value, bool constant) {
      return constant ? mlir::matchPattern(value, mlir::m_One())
                      : mlir::matchPattern(value, mlir::m_Zero());
    };
    // If one side of a choice gives the opposite, the other side was chosen.
    const auto choice = [&](Value chooser, Value yes, Value no) {
      const bool is_yes = is(no, !truth);
      if (!is_yes && !is(yes, !truth)) return;
      assume(chooser, is_yes, depth - 1);
      assume(is_yes ? yes : no, truth, depth - 1);
    };
    if (auto compare = llvm::dyn_cast<arith::CmpIOp>(op)) {
      const Predicate predicate = ir::to_llvm(compare.getPredicate());
      assume(truth ? predicate : CmpInst::getInversePredicate(predicate), compare.getLhs(),
             compare.getRhs());
    } else if (truth ? llvm::isa<arith::AndIOp>(op) : llvm::isa<arith::OrIOp>(op)) {
      for (const Value part : op->getOperands()) assume(part, truth, depth - 1);
    } else if (llvm::isa<arith::XOrIOp>(op) && is(op->getOperand(1), true)) {
      assume(op->getOperand(0), !truth, depth - 1);
    } else if (auto select = llvm::dyn_cast<arith::SelectOp>(op)) {
      choice(select.getCondition(), select.getTrueValue(), select.getFalseValue());
    } else if (auto branch = llvm::dyn_cast<scf::IfOp>(op)) {
      const unsigned k = llvm::cast<mlir::OpResult>(condition).getResultNumber();
      choice(branch.getCondition(), branch.thenYield().getOperand(k),
             branch.elseYield().getOperand(k));
    }
  }

  bool holds(Predicate predicate, Value a, Value b) {
    const ConstantRange of_a = range(a, lookback);
    if (of_a.icmp(predicate, range(b, lookback))) return true;
    if (llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isGE(predicate))
      return holds(CmpInst::getSwappedPredicate(predicate), b, a);
    if (llvm::ICmpInst::isEquality(predicate)) return false;
    const auto known = [&](bool is_signed) {
      return orders_.lookup({origin(a), origin(b), is_signed}) >=
             (llvm::ICmpInst::isLT(predicate) ? Order::less : Order::at_most);
    };
    return CmpInst::isSigned(predicate) ? known(true)
                                        : known(false) || (known(true) && of_a.isAllNonNegative());
  }

  bool never_overflows(arith::MulUIExtendedOp product) {
    return range(product.getLhs(), lookback)
               .unsignedMulMayOverflow(range(product.getRhs(), lookback)) ==
           ConstantRange::OverflowResult::NeverOverflows;
  }

  void decide(arith::CmpIOp compare) {
    const Predicate predicate = ir::to_llvm(compare.getPredicate());
    if (holds(predicate, compare.getLhs(), compare.getRhs())) {
      decided.emplace_back(compare, 1);
    } else if (holds(CmpInst::getInversePredicate(predicate), compare.getLhs(), compare.getRhs())) {
      decided.emplace_back(compare, 0);
    }
  }

  std::uint64_t units_;
  std::uint64_t index_limit_;  ///< The runtime keeps lengths and positions below this.
  Ranges ranges_;
  Orders orders_;
};

}  // namespace

std::vector<std::pair<Value, std::uint64_t>> find_decided_values(ir::Kernel kernel) {
  Walk walk(kernel);
  walk.visit(kernel.front(), [] {});
  return std::move(walk.decided);
}

llvm::DenseMap<Value, std::uint64_t> find_upper_bounds(ir::Kernel kernel) {
  Walk walk(kernel);
  walk.visit(kernel.front(), [] {});
  return std::move(walk.upper_bounds);
}

}  // namespace cubist::analysis
