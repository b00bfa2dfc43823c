#include <bit>

#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/builder.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
using mlir::Value;

/// `whole` is the floor of `magnitude`, so each step is exact.
Value to_nearest_even(ir::Builder& b, Value magnitude, Value whole) {
  using enum arith::CmpFPredicate;
  const auto real = [&](double value) {
    return b.constant_like(whole, std::bit_cast<std::uint64_t>(value));
  };
  const Value fraction = b.make<arith::SubFOp>(magnitude, whole);
  const Value halved = b.make<arith::MulFOp>(whole, real(0.5));
  const Value is_odd = b.make<arith::CmpFOp>(OGT, halved, b.make<math::FloorOp>(halved));
  const Value is_tie = b.make<arith::CmpFOp>(OEQ, fraction, real(0.5));
  const Value is_past_half = b.make<arith::CmpFOp>(OGT, fraction, real(0.5));
  const Value rounds_up = b.make<arith::OrIOp>(is_past_half, b.make<arith::AndIOp>(is_tie, is_odd));
  return b.select(rounds_up, b.make<arith::AddFOp>(whole, real(1)), whole);
}

}  // namespace

void round_doubles_by_floor(ir::Function function) {
  ir::Builder b(function);
  function.walk([&](mlir::Operation* op) {
    if (!llvm::isa<math::RoundEvenOp, math::TruncOp>(op) ||
        !mlir::getElementTypeOrSelf(op->getResult(0)).isF64())
      return;
    b.stand_before(op);
    const Value x = op->getOperand(0);
    const Value magnitude = b.make<math::AbsFOp>(x);
    Value whole = b.make<math::FloorOp>(magnitude);
    if (llvm::isa<math::RoundEvenOp>(op)) whole = to_nearest_even(b, magnitude, whole);
    op->getResult(0).replaceAllUsesWith(b.make<math::CopySignOp>(whole, x));
    op->erase();
  });
}

}  // namespace cubist::shader
