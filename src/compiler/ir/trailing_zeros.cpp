#include "compiler/ir/trailing_zeros.hpp"

#include <algorithm>
#include <bit>

#include <llvm/ADT/TypeSwitch.h>

#include "compiler/ir/kernel.hpp"

namespace cubist::ir {

namespace arith = mlir::arith;
using mlir::Value;

unsigned known_trailing_zeros(Value value, int depth) {
  const unsigned width = width_of(value);
  if (const auto known = constant_integer(value))
    return std::min<unsigned>(std::countr_zero(*known), width);
  if (depth == 0) return 0;
  const auto of = [&](Value operand) { return known_trailing_zeros(operand, depth - 1); };
  if (auto loop = mlir::scf::getForInductionVarOwner(value))
    return std::min(of(loop.getLowerBound()), of(loop.getStep()));
  mlir::Operation* op = value.getDefiningOp();
  if (op == nullptr) return 0;
  const auto in = [&](unsigned k) { return of(op->getOperand(k)); };
  const unsigned zeros =
      llvm::TypeSwitch<mlir::Operation*, unsigned>(op)
          .Case<arith::AddIOp, arith::SubIOp, arith::OrIOp, arith::XOrIOp, arith::MinUIOp,
                arith::MaxUIOp>([&](auto) { return std::min(in(0), in(1)); })
          .Case([&](arith::SelectOp) { return std::min(in(1), in(2)); })
          .Case([&](arith::MulIOp) { return in(0) + in(1); })
          .Case([&](arith::AndIOp) { return std::max(in(0), in(1)); })
          .Case([&](arith::ShLIOp shift) {
            return in(0) + constant_integer(shift.getRhs()).value_or(0);
          })
          .Case<arith::ExtUIOp, arith::ExtSIOp, arith::TruncIOp>([&](auto) { return in(0); })
          .Default(0U);
  return std::min(zeros, width);
}

}  // namespace cubist::ir
