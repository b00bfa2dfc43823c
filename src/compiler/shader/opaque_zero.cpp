#include "compiler/shader/opaque_zero.hpp"

#include <llvm/ADT/MapVector.h>

#include "compiler/ir/evaluate.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {

namespace arith = mlir::arith;
using mlir::Value;

OpaqueZero::OpaqueZero(ir::Function function) : function_(function), b_(function) {
  zero_ = b_.append_argument(b_.getI32Type());
  function.walk([&](ir::CallOp call) { call.getInputsMutable().append(zero_); });
}

Value OpaqueZero::zero_like(mlir::Type integers) {
  Value& known = zeros_[integers];
  if (known) return known;
  const mlir::OpBuilder::InsertionGuard position(b_);
  b_.setInsertionPointToStart(&function_.front());
  // Extended by its sign, so that the upper word is unknown too.
  const Value lane = b_.resize(zero_, ir::width_of(integers), true);
  return known = ir::lanes_of(integers) == 1 ? lane : b_.make<ir::SplatOp>(integers, lane);
}

Value OpaqueZero::mixed(Value value, Mixing mixing) {
  const mlir::Type type =
      ir::with_lanes(b_.getIntegerType(ir::width_of(value)), ir::lanes_of(value.getType()));
  const Value zero = zero_like(type);
  // An argument's place is the top of the function, where the zero must come first.
  const bool is_argument = value.getParentBlock() == &function_.front() && !value.getDefiningOp();
  b_.setInsertionPointAfterValue(is_argument ? zero : value);
  b_.setLoc(value.getLoc());
  auto constant = value.getDefiningOp<arith::ConstantOp>();
  const Value bits =
      constant ? b_.make<arith::ConstantOp>(ir::constant_of(type, ir::bits_of(constant.getValue())))
               : b_.reinterpret(value, type);
  return b_.reinterpret(mixing == Mixing::sum ? Value(b_.make<arith::AddIOp>(bits, zero))
                                              : Value(b_.make<arith::ShRUIOp>(bits, zero)),
                        value.getType());
}

void OpaqueZero::make_opaque(llvm::function_ref<bool(mlir::OpOperand&)> is_chosen, Mixing mixing) {
  llvm::MapVector<Value, llvm::SmallVector<mlir::OpOperand*>> chosen;
  function_.walk([&](mlir::Operation* user) {
    for (mlir::OpOperand& use : user->getOpOperands()) {
      if (is_chosen(use)) chosen[use.get()].push_back(&use);
    }
  });
  zeros_.clear();  // another pass may have removed them
  for (const auto& [value, uses] : chosen) {
    const Value opaque = mixed(value, mixing);
    for (mlir::OpOperand* use : uses) use->set(opaque);
  }
}

void OpaqueZero::make_narrow_accesses_opaque() {
  zeros_.clear();
  // An OR, because in a difference two additions would cancel.
  const auto mix = [&](Value word) {
    return b_.make<arith::OrIOp>(word, zero_like(word.getType()));
  };
  function_.walk([&](mlir::Operation* op) {
    b_.setLoc(op->getLoc());
    if (llvm::isa<arith::ExtUIOp>(op) && has_narrow_lanes(op->getOperand(0).getType())) {
      b_.setInsertionPointAfter(op);
      auto opaque = mix(op->getResult(0));
      op->getResult(0).replaceAllUsesExcept(opaque, opaque);
    } else if (llvm::isa<arith::TruncIOp>(op) && has_narrow_lanes(op->getResult(0).getType())) {
      b_.setInsertionPoint(op);
      op->setOperand(0, mix(op->getOperand(0)));
    }
  });
}

void OpaqueZero::make_calls_opaque() {
  make_opaque([&](mlir::OpOperand& use) {
    const Value value = use.get();
    return (llvm::isa<ir::CallOp>(use.getOwner()) || value.getDefiningOp<ir::CallOp>()) &&
           value != zero_ && !llvm::isa<ir::MemoryType>(value.getType()) && ir::width_of(value) > 1;
  });
}

}  // namespace cubist::shader
