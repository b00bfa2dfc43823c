#include <tuple>

#include <llvm/ADT/MapVector.h>

#include "compiler/ir/builder.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using ir::Combiner;
using mlir::Value;

/// Of one kind, on one memory. A vector of four lanes makes as many.
constexpr std::size_t max_inlined_loops = 4;

mlir::Type bits_type(ir::Builder& b, ir::AtomicOp atomic) {
  return b.getIntegerType(ir::width_of(atomic.getType()));
}

Value move_bits(ir::Builder& b, ir::AtomicOp atomic) {
  return b.make<ir::AtomicOp>(atomic.getMemory(), atomic.getIndex(), atomic.getGuard(),
                              b.reinterpret(atomic.getValue(), bits_type(b, atomic)),
                              atomic.getKind(), atomic.getOrder(), atomic.getScope());
}

/// What the loop of one update works on, as the parameters of a function would list it.
struct Update {
  Value memory;
  Value index;
  Value guard;
  Value value;
  Value guess;  ///< Of the element's bits.

  [[nodiscard]] llvm::SmallVector<Value> listed() const {
    return {memory, index, guard, value, guess};
  }
};

Update start_update(ir::Builder& b, ir::AtomicOp atomic) {
  return {atomic.getMemory(), atomic.getIndex(), atomic.getGuard(), atomic.getValue(),
          b.make<ir::AtomicOp>(atomic.getMemory(), atomic.getIndex(), atomic.getGuard(),
                               b.constant(bits_type(b, atomic), 0), Combiner::load,
                               ir::Order::relaxed, atomic.getScope())};
}

/// Compares bits, so that a NaN ends the loop. A false guard gives 0 twice, which ends it too.
Value update_in_loop(ir::Builder& b, ir::AtomicOp like, const Update& update) {
  const mlir::Type type = update.guess.getType();
  auto loop = b.make<scf::WhileOp>(type, update.guess);
  const mlir::OpBuilder::InsertionGuard position(b);
  const Value expected = b.createBlock(&loop.getBefore(), {}, type, b.getLoc())->getArgument(0);
  const Value updated =
      b.combine(like.getKind(), b.reinterpret(expected, like.getType()), update.value);
  const Value found =
      b.make<ir::CompareExchangeOp>(update.memory, update.index, update.guard, expected,
                                    b.reinterpret(updated, type), like.getOrder(), like.getScope());
  b.make<scf::ConditionOp>(b.compare(arith::CmpIPredicate::ne, found, expected), found);
  const Value retried = b.createBlock(&loop.getAfter(), {}, type, b.getLoc())->getArgument(0);
  b.make<scf::YieldOp>(retried);
  return loop.getResult(0);
}

ir::Function add_update_function(ir::Kernel kernel, ir::AtomicOp like, const Update& update) {
  ir::Function function =
      ir::add_function(kernel, "atomic_" + ir::stringifyCombiner(like.getKind()),
                       mlir::ValueRange(update.listed()).getTypes(), update.guess.getType());
  ir::Builder b(function);
  b.setLoc(like.getLoc());
  b.setInsertionPointToStart(&function.front());
  const auto in = function.getArguments();
  b.make<mlir::func::ReturnOp>(update_in_loop(b, like, {in[0], in[1], in[2], in[3], in[4]}));
  return function;
}

void replace(ir::Builder& b, ir::AtomicOp atomic, Value earlier_bits) {
  atomic.replaceAllUsesWith(b.reinterpret(earlier_bits, atomic.getType()));
  atomic.erase();
}

}  // namespace

void emulate_atomics(ir::Kernel kernel, llvm::function_ref<bool(ir::AtomicOp)> is_native) {
  using Kind = std::tuple<Value, mlir::Attribute, mlir::Type, mlir::Type>;
  llvm::MapVector<Kind, llvm::SmallVector<ir::AtomicOp>> updates;
  ir::Builder b(kernel);
  kernel.walk([&](ir::AtomicOp atomic) {
    if (!llvm::is_contained({Combiner::load, Combiner::store, Combiner::exchange},
                            atomic.getKind())) {
      if (is_native(atomic)) return;
      updates[{atomic.getMemory(), atomic->getAttrDictionary(), atomic.getType(),
               atomic.getIndex().getType()}]
          .push_back(atomic);
    } else if (!atomic.getType().isInteger()) {
      b.stand_before(atomic);
      replace(b, atomic, move_bits(b, atomic));
    }
  });
  for (const auto& [kind, alike] : updates) {
    const bool is_called =
        alike.size() > max_inlined_loops && ir::space_of(std::get<0>(kind)) != ir::Space::local;
    ir::Function function;
    for (const ir::AtomicOp atomic : alike) {
      b.stand_before(atomic);
      const Update update = start_update(b, atomic);
      if (is_called && !function) function = add_update_function(kernel, atomic, update);
      replace(b, atomic,
              is_called ? b.call(function, update.listed()).getResult(0)
                        : update_in_loop(b, atomic, update));
    }
  }
}

}  // namespace cubist::shader
