#include "compiler/ir/builder.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using ir::Combiner;
using mlir::Value;

mlir::Type bits_type(ir::Builder& b, ir::AtomicOp atomic) {
  return b.getIntegerType(ir::width_of(atomic.getType()));
}

Value move_bits(ir::Builder& b, ir::AtomicOp atomic) {
  return b.make<ir::AtomicOp>(atomic.getMemory(), atomic.getIndex(), atomic.getGuard(),
                              b.reinterpret(atomic.getValue(), bits_type(b, atomic)),
                              atomic.getKind(), atomic.getOrder(), atomic.getScope());
}

/// Compares bits, so that a NaN ends the loop. A false guard gives 0 twice, which ends it too.
Value update_in_loop(ir::Builder& b, ir::AtomicOp atomic) {
  const mlir::Type type = bits_type(b, atomic);
  const Value guess = b.make<ir::AtomicOp>(atomic.getMemory(), atomic.getIndex(), atomic.getGuard(),
                                           b.constant(type, 0), Combiner::load, ir::Order::relaxed,
                                           atomic.getScope());
  auto loop = b.make<scf::WhileOp>(type, guess);
  const mlir::OpBuilder::InsertionGuard position(b);
  const Value expected = b.createBlock(&loop.getBefore(), {}, type, b.getLoc())->getArgument(0);
  const Value updated =
      b.combine(atomic.getKind(), b.reinterpret(expected, atomic.getType()), atomic.getValue());
  const Value found = b.make<ir::CompareExchangeOp>(
      atomic.getMemory(), atomic.getIndex(), atomic.getGuard(), expected,
      b.reinterpret(updated, type), atomic.getOrder(), atomic.getScope());
  b.make<scf::ConditionOp>(b.compare(arith::CmpIPredicate::ne, found, expected), found);
  const Value retried = b.createBlock(&loop.getAfter(), {}, type, b.getLoc())->getArgument(0);
  b.make<scf::YieldOp>(retried);
  return loop.getResult(0);
}

}  // namespace

void emulate_atomics(ir::Kernel kernel, llvm::function_ref<bool(ir::AtomicOp)> is_native) {
  const auto only_moves = [](ir::AtomicOp atomic) {
    return llvm::is_contained({Combiner::load, Combiner::store, Combiner::exchange},
                              atomic.getKind());
  };
  llvm::SmallVector<ir::AtomicOp> missing;
  kernel.walk([&](ir::AtomicOp atomic) {
    if (only_moves(atomic) ? !atomic.getType().isInteger() : !is_native(atomic)) {
      missing.push_back(atomic);
    }
  });
  ir::Builder b(kernel);
  for (ir::AtomicOp atomic : missing) {
    b.stand_before(atomic);
    const Value earlier = only_moves(atomic) ? move_bits(b, atomic) : update_in_loop(b, atomic);
    atomic.replaceAllUsesWith(b.reinterpret(earlier, atomic.getType()));
    atomic.erase();
  }
}

}  // namespace cubist::shader
