#include "compiler/llvm/cpu/passes/counted_loop.hpp"

#include "compiler/llvm/cpu/passes/copying.hpp"

namespace cubist::cpu {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::Operation;
using mlir::Value;
using Predicate = ir::Builder::Predicate;

/// An argument of the loop's body is the value that its test passed on.
Value origin(scf::WhileOp loop, Value value) {
  const auto argument = llvm::dyn_cast<mlir::BlockArgument>(value);
  if (!argument || argument.getOwner() != loop.getAfterBody()) return value;
  return loop.getConditionOp().getArgs()[argument.getArgNumber()];
}

/// The sum that gives the counter its next value, on the way through the body that changes it.
arith::AddIOp find_increment(scf::WhileOp loop, mlir::BlockArgument counter) {
  Value next = origin(loop, loop.getYieldOp().getOperand(counter.getArgNumber()));
  const auto changed = [&](Value a, Value b) { return a == counter ? b : a; };
  if (auto select = next.getDefiningOp<arith::SelectOp>()) {
    next = changed(select.getTrueValue(), select.getFalseValue());
  } else if (auto branch = next.getDefiningOp<scf::IfOp>()) {
    const unsigned k = llvm::cast<mlir::OpResult>(next).getResultNumber();
    next = changed(branch.thenYield().getOperand(k), branch.elseYield().getOperand(k));
  }
  auto sum = next.getDefiningOp<arith::AddIOp>();
  return sum && origin(loop, sum.getLhs()) == counter && loop.isDefinedOutsideOfLoop(sum.getRhs())
             ? sum
             : nullptr;
}

/// Whether `argument` is the flag with which the importer ends a range that would wrap or not move.
bool is_wrap_flag(const CountedLoop& counted, scf::WhileOp loop, mlir::BlockArgument argument) {
  auto first = loop.getInits()[argument.getArgNumber()].getDefiningOp<arith::CmpIOp>();
  auto next = loop.getYieldOp().getOperand(argument.getArgNumber()).getDefiningOp<arith::CmpIOp>();
  if (counted.is_signed || !first || !next || !argument.hasOneUse()) return false;
  auto left = next.getLhs().getDefiningOp<arith::SubIOp>();
  auto test = loop.getConditionOp().getCondition().getDefiningOp<arith::AndIOp>();
  return test && *argument.user_begin() == test && test->hasOneUse() &&
         first.getPredicate() == Predicate::ne && first.getLhs() == counted.step &&
         ir::constant_integer(first.getRhs()) == 0 && next.getPredicate() == Predicate::ugt &&
         next.getRhs() == counted.step && left && left.getLhs() == counted.end &&
         counted.is_counter(left.getRhs());
}

std::optional<CountedLoop> match_while(scf::WhileOp loop) {
  for (arith::CmpIOp test : loop.getBeforeBody()->getOps<arith::CmpIOp>()) {
    const auto counter = llvm::dyn_cast<mlir::BlockArgument>(test.getLhs());
    if (!counter || counter.getOwner() != loop.getBeforeBody() || !counter.getType().isInteger() ||
        !loop.isDefinedOutsideOfLoop(test.getRhs()) ||
        (test.getPredicate() != Predicate::ult && test.getPredicate() != Predicate::slt))
      continue;
    arith::AddIOp increment = find_increment(loop, counter);
    if (!increment) continue;
    mlir::OpOperand& start = loop->getOpOperand(counter.getArgNumber());
    CountedLoop counted{loop,
                        &start,
                        start.get(),
                        test.getRhs(),
                        increment.getRhs(),
                        counter,
                        test.getPredicate() == Predicate::slt};
    for (const mlir::BlockArgument argument : loop.getBeforeArguments()) {
      if (argument != counter && !is_wrap_flag(counted, loop, argument))
        counted.carried.push_back(&loop->getOpOperand(argument.getArgNumber()));
    }
    return counted;
  }
  return std::nullopt;
}

}  // namespace

std::optional<CountedLoop> CountedLoop::match(Operation* op) {
  auto loop = llvm::dyn_cast<scf::ForOp>(op);
  if (!loop) return match_while(llvm::cast<scf::WhileOp>(op));
  return CountedLoop{op,
                     &loop.getLowerBoundMutable(),
                     loop.getLowerBound(),
                     loop.getUpperBound(),
                     loop.getStep(),
                     loop.getInductionVar(),
                     !loop.getUnsignedCmp(),
                     llvm::to_vector(llvm::make_pointer_range(loop.getInitArgsMutable()))};
}

bool CountedLoop::is_counter(Value value) const {
  auto loop = llvm::dyn_cast<scf::WhileOp>(op);
  return (loop ? origin(loop, value) : value) == counter;
}

std::optional<llvm::SmallVector<Value>> CountedLoop::copy_trip(ir::Builder& builder, Value count,
                                                               mlir::ValueRange values) const {
  FoldingCopy copy(builder);
  auto loop = llvm::dyn_cast<scf::WhileOp>(op);
  if (!loop) {
    llvm::SmallVector<Value> arguments{count};
    llvm::append_range(arguments, values);
    return copy.of_block(op->getRegion(0).front(), arguments);
  }

  const Predicate below = is_signed ? Predicate::slt : Predicate::ult;
  for (Operation* user : counter.getUsers()) {
    auto test = llvm::dyn_cast<arith::CmpIOp>(user);
    if (!test || test.getLhs() != counter || test.getRhs() != end) continue;
    if (test.getPredicate() == below || test.getPredicate() == arith::invertPredicate(below))
      copy.decide(test, builder.boolean(test.getPredicate() == below));
  }
  llvm::SmallVector<Value> arguments(loop->getNumOperands(), builder.boolean(true));
  arguments[start_operand->getOperandNumber()] = count;
  for (const auto [operand, value] : llvm::zip_equal(carried, values))
    arguments[operand->getOperandNumber()] = value;
  const llvm::SmallVector<Value> passed = copy.of_block(*loop.getBeforeBody(), arguments);
  const llvm::SmallVector<Value> next =
      copy.of_block(*loop.getAfterBody(), llvm::ArrayRef(passed).drop_front());
  auto sum = next[start_operand->getOperandNumber()].getDefiningOp<arith::AddIOp>();
  if (ir::constant_integer(passed[0]) != 1 || !sum || sum.getLhs() != count || sum.getRhs() != step)
    return std::nullopt;
  return llvm::map_to_vector(
      carried, [&](mlir::OpOperand* operand) { return next[operand->getOperandNumber()]; });
}

}  // namespace cubist::cpu
