#include <llvm/ADT/SetVector.h>
#include <mlir/IR/Matchers.h>

#include "compiler/shader/opaque_zero.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::Value;
using Uses = llvm::DenseSet<mlir::OpOperand*>;

std::optional<llvm::APInt> constant_of(Value value) {
  llvm::APInt number;
  if (!value.getType().isInteger() || !mlir::matchPattern(value, mlir::m_ConstantInt(&number)))
    return std::nullopt;
  return number;
}

bool is_known_non_negative(Value value) {
  const std::optional<llvm::APInt> number = constant_of(value);
  return number && number->isNonNegative();
}

/// Whether 64 such steps overflow, which is more than any driver unrolls.
bool is_long(const llvm::APInt& step) { return step.getSignificantBits() + 6 > step.getBitWidth(); }

/// Whether a loop could cross half of the counter's range in a unit's lifetime.
bool can_go_far(const llvm::APInt& step) {
  return step.getSignificantBits() + 40 > step.getBitWidth();
}

/// Gives a signed loop an unsigned counter, which costs no unrolling.
void count_from_zero(ir::Builder& b, scf::ForOp loop) {
  const Value start = loop.getLowerBound();
  b.stand_before(loop);
  const Value end = b.createOrFold<arith::MaxSIOp>(loop.getUpperBound(), start);
  loop.setUpperBound(b.createOrFold<arith::SubIOp>(end, start));
  loop.setLowerBound(b.make<arith::ConstantOp>(b.getZeroAttr(start.getType())));
  loop.setUnsignedCmp(true);
  b.setInsertionPointToStart(loop.getBody());
  auto counter = b.make<arith::AddIOp>(loop.getInductionVar(), start);
  loop.getInductionVar().replaceAllUsesExcept(counter, counter);
}

/// Follows a loop-carried value through its constant increments, to the tests on it.
void find_risky_steps(scf::WhileOp loop, mlir::BlockArgument carried, Uses& risky) {
  llvm::SetVector<Value> values;
  values.insert(carried);
  llvm::SmallVector<mlir::OpOperand*> steps;
  bool is_tested = false;
  bool has_signed_distance = false;
  for (std::size_t k = 0; k < values.size(); ++k) {
    for (mlir::OpOperand& use : values[k].getUses()) {
      mlir::Operation* user = use.getOwner();
      if (user == loop.getConditionOp()) {
        values.insert(loop.getAfterArguments()[use.getOperandNumber() - 1]);
      } else if (auto test = llvm::dyn_cast<arith::CmpIOp>(user)) {
        using enum arith::CmpIPredicate;
        is_tested = true;
        has_signed_distance |= !llvm::is_contained({ult, ule, ugt, uge}, test.getPredicate());
      } else if (llvm::isa<arith::AddIOp, arith::SubIOp>(user) &&
                 constant_of(user->getOperand(1))) {
        steps.push_back(&user->getOpOperand(1));
        values.insert(user->getResult(0));
      }
    }
  }
  const bool starts_high = is_known_non_negative(loop.getInits()[carried.getArgNumber()]);
  for (mlir::OpOperand* use : steps) {
    llvm::APInt step = *constant_of(use->get());
    if (llvm::isa<arith::SubIOp>(use->getOwner())) step.negate();
    const bool is_near = (starts_high && step.isNonNegative()) || !can_go_far(step);
    if (is_tested && (is_long(step) || (has_signed_distance && !is_near))) risky.insert(use);
  }
}

/// Carries the value around its loop as a word, if it is a `Bool` that starts from no constant. An
/// opaque start keeps the driver from narrowing the word again.
bool carry_as_word(ir::Builder& b, mlir::OpOperand& start, Value inside, mlir::OpOperand& next,
                   Value result) {
  if (ir::width_of(start.get()) != 1 || mlir::matchPattern(start.get(), mlir::m_Constant()))
    return false;
  for (mlir::OpOperand* use : {&start, &next}) {
    b.stand_before(use->getOwner());
    use->set(b.make<arith::ExtUIOp>(
        ir::with_lanes(b.getI32Type(), ir::lanes_of(use->get().getType())), use->get()));
  }
  const mlir::Type type = start.get().getType();
  for (Value word : {inside, result}) {
    if (!word) continue;
    word.setType(type);
    b.setInsertionPointAfterValue(word);
    const Value zero = b.make<arith::ConstantOp>(b.getZeroAttr(type));
    auto truth = b.make<arith::CmpIOp>(arith::CmpIPredicate::ne, word, zero);
    word.replaceAllUsesExcept(truth, truth);
  }
  return true;
}

/// A loop is miscounted if a multiple of its constant step overflows, or the signed distance from
/// its counter to its bound does.
void protect_counters(ir::Builder& b, Uses& risky) {
  ir::Kernel kernel = b.kernel();
  kernel.walk([&](scf::ForOp loop) {
    const std::optional<llvm::APInt> step = loop.getConstantStep();
    if (!step || step->getBitWidth() < 32) return;
    if (is_long(*step)) {
      risky.insert(&loop.getStepMutable());
    } else if (!loop.getUnsignedCmp() && can_go_far(*step) && !counter_may_wrap(loop) &&
               !is_known_non_negative(loop.getLowerBound()) && !loop.getStaticTripCount()) {
      count_from_zero(b, loop);
    }
  });
  kernel.walk([&](scf::WhileOp loop) {
    for (const mlir::BlockArgument carried : loop.getBeforeArguments()) {
      if (carried.getType().isInteger(32) || carried.getType().isInteger(64))
        find_risky_steps(loop, carried, risky);
    }
  });
}

void carry_bools_as_words(ir::Builder& b, Uses& risky) {
  b.kernel().walk([&](mlir::LoopLikeOpInterface loop) {
    const bool has_tied_results = llvm::isa<scf::ForOp>(loop);
    for (auto [k, start] : llvm::enumerate(loop.getInitsMutable())) {
      if (carry_as_word(b, start, loop.getRegionIterArgs()[k], (*loop.getYieldedValuesMutable())[k],
                        has_tied_results ? loop->getResult(k) : Value()))
        risky.insert(&start);
    }
  });
}

}  // namespace

void protect_loops(ir::Kernel kernel, OpaqueZero& zero, Workarounds workarounds) {
  ir::Builder b(kernel);
  Uses risky;
  if (workarounds.has(Workaround::protect_loop_counters)) protect_counters(b, risky);
  if (workarounds.has(Workaround::carry_bools_as_words)) carry_bools_as_words(b, risky);
  zero.make_opaque([&](mlir::OpOperand& use) { return risky.contains(&use); });
}

}  // namespace cubist::shader
