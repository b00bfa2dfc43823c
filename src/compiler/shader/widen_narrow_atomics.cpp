#include "compiler/ir/builder.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::Value;

class Widening {
 public:
  Widening(ir::Builder& b, ir::Access access)
      : b_(b),
        access_(access),
        index_(b.make<arith::ShRUIOp>(access.getIndex(), b.constant_like(access.getIndex(), 1))),
        shift_(b.make<arith::ShLIOp>(
            b.make<arith::AndIOp>(b.resize(access.getIndex(), 32), b.word(1)), b.word(4))) {}

  Value load_or_store(ir::AtomicOp atomic) {
    if (atomic.getKind() == ir::Combiner::load)
      return half_of(load_word(atomic.getOrder(), atomic.getScope()));
    replace_half({}, atomic.getValue(), atomic.getOrder(), atomic.getScope());
    return b_.constant(atomic.getType(), 0);
  }

  /// Gives the earlier half. It tries again while only the other half differs; or, if no half is
  /// expected, while either does.
  Value replace_half(Value expected, Value desired, ir::Order order, ir::SyncScope scope) {
    const Value others = b_.invert(b_.make<arith::ShLIOp>(b_.word(0xFFFF), shift_));
    const Value first = load_word(ir::Order::relaxed, scope);
    const mlir::Type word = first.getType();
    auto loop = b_.make<scf::WhileOp>(word, first);
    {
      const mlir::OpBuilder::InsertionGuard position(b_);
      const Value seen = b_.createBlock(&loop.getBefore(), {}, word, b_.getLoc())->getArgument(0);
      const Value rest = b_.make<arith::AndIOp>(seen, others);
      const auto beside_rest = [&](Value half) -> Value {
        return b_.make<arith::OrIOp>(rest, b_.make<arith::ShLIOp>(b_.resize(half, 32), shift_));
      };
      const Value wanted = expected ? beside_rest(expected) : seen;
      const Value found =
          b_.make<ir::CompareExchangeOp>(access_.getMemory(), index_, access_.getGuard(), wanted,
                                         beside_rest(desired), order, scope);
      const auto differs = arith::CmpIPredicate::ne;
      b_.make<scf::ConditionOp>(
          expected ? b_.compare(differs, b_.make<arith::AndIOp>(found, others), rest)
                   : b_.compare(differs, found, seen),
          found);
      const Value again = b_.createBlock(&loop.getAfter(), {}, word, b_.getLoc())->getArgument(0);
      b_.make<scf::YieldOp>(again);
    }
    return half_of(loop.getResult(0));
  }

 private:
  Value load_word(ir::Order order, ir::SyncScope scope) {
    return b_.make<ir::AtomicOp>(access_.getMemory(), index_, access_.getGuard(), b_.word(0),
                                 ir::Combiner::load, order, scope);
  }
  Value half_of(Value word) { return b_.resize(b_.make<arith::ShRUIOp>(word, shift_), 16); }

  ir::Builder& b_;
  ir::Access access_;
  Value index_;
  Value shift_;
};

}  // namespace

void widen_narrow_atomics(ir::Kernel kernel) {
  ir::Builder b(kernel);
  kernel.walk([&](ir::Access access) {
    if (!llvm::isa<ir::AtomicOp, ir::CompareExchangeOp>(*access) ||
        !access.getAccessedType().isInteger(16))
      return;
    b.stand_before(access);
    Widening widening(b, access);
    auto exchange = llvm::dyn_cast<ir::CompareExchangeOp>(*access);
    access->getResult(0).replaceAllUsesWith(
        exchange ? widening.replace_half(exchange.getExpected(), exchange.getDesired(),
                                         exchange.getOrder(), exchange.getScope())
                 : widening.load_or_store(llvm::cast<ir::AtomicOp>(*access)));
    access->erase();
  });
}

}  // namespace cubist::shader
