#include <bit>
#include <cmath>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/evaluate.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
using mlir::Value;
using enum arith::CmpIPredicate;

struct Division {
  Value quotient;
  Value remainder;
};

/// Long division whose digits are estimated in `F32`. An estimate is never too large, and is short
/// by under 2^-18 of itself, however the driver rounds. So four leave at most one divisor over.
Division divide_unsigned(ir::Builder& b, Value dividend, Value divisor) {
  const unsigned lanes = ir::lanes_of(dividend.getType());
  const mlir::Type reals = ir::with_lanes(b.getF32Type(), lanes);
  const mlir::Type words = ir::with_lanes(b.getI32Type(), lanes);
  const auto real = [&](float x) { return b.constant(reals, std::bit_cast<std::uint32_t>(x)); };
  const auto times = [&](Value x, Value y) -> Value { return b.make<arith::MulFOp>(x, y); };
  const auto roughly = [&](Value x) -> Value {
    const auto low_word = [&](Value of) {
      return b.make<arith::UIToFPOp>(reals, b.resize(of, 32));
    };
    const Value high = low_word(b.make<arith::ShRUIOp>(x, b.constant_like(x, 32)));
    return b.make<arith::AddFOp>(times(high, real(0x1p32F)), low_word(x));
  };

  const Value inverse = b.make<arith::DivFOp>(real(1 - 0x1p-19F), roughly(divisor));
  Division so_far{b.constant_like(dividend, 0), dividend};
  const auto take = [&](Value part, Value product) {
    so_far = {b.make<arith::AddIOp>(so_far.quotient, part),
              b.make<arith::SubIOp>(so_far.remainder, product)};
  };
  for (const int place : {32, 16, 0, 0}) {
    const Value scale = times(inverse, real(std::ldexp(1.0F, -place)));
    const Value digit = b.make<arith::FPToUIOp>(words, times(roughly(so_far.remainder), scale));
    const Value part = b.make<arith::ShLIOp>(b.resize(digit, 64), b.constant_like(divisor, place));
    take(part, b.make<arith::MulIOp>(part, divisor));
  }
  const Value is_short = b.compare(uge, so_far.remainder, divisor);
  take(b.resize(is_short, 64), b.select(is_short, divisor, b.constant_like(divisor, 0)));
  return so_far;
}

Division divide_signed(ir::Builder& b, Value dividend, Value divisor) {
  const auto sign_of = [&](Value x) { return b.make<arith::ShRSIOp>(x, b.constant_like(x, 63)); };
  const auto with_sign = [&](Value x, Value sign) -> Value {
    return b.make<arith::SubIOp>(b.make<arith::XOrIOp>(x, sign), sign);
  };
  const Value upper = sign_of(dividend);
  const Value lower = sign_of(divisor);
  const Division sizes = divide_unsigned(b, with_sign(dividend, upper), with_sign(divisor, lower));
  return {with_sign(sizes.quotient, b.make<arith::XOrIOp>(upper, lower)),
          with_sign(sizes.remainder, upper)};
}

bool is_power_of_two(Value value) {
  auto constant = value.getDefiningOp<arith::ConstantOp>();
  return constant && llvm::all_of(ir::bits_of(constant.getValue()), llvm::isPowerOf2_64);
}

}  // namespace

void expand_long_divisions(ir::Function function) {
  ir::Builder b(function);
  function.walk([&](mlir::Operation* op) {
    const bool is_signed = llvm::isa<arith::DivSIOp, arith::RemSIOp>(op);
    if (!is_signed && !llvm::isa<arith::DivUIOp, arith::RemUIOp>(op)) return;
    if (ir::width_of(op->getResult(0)) != 64 || is_power_of_two(op->getOperand(1))) return;
    b.stand_before(op);
    const Division division =
        (is_signed ? divide_signed : divide_unsigned)(b, op->getOperand(0), op->getOperand(1));
    const bool is_quotient = llvm::isa<arith::DivSIOp, arith::DivUIOp>(op);
    op->getResult(0).replaceAllUsesWith(is_quotient ? division.quotient : division.remainder);
    op->erase();
  });
}

}  // namespace cubist::shader
