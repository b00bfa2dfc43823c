#include <bit>

#include "compiler/ir/builder.hpp"
#include "compiler/shader/passes.hpp"
#include "trace/record/record.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
using mlir::Value;

Value real_like(ir::Builder& b, Value like, double number) {
  return b.constant_like(like, ir::width_of(like) == 64
                                   ? std::bit_cast<std::uint64_t>(number)
                                   : std::bit_cast<std::uint32_t>(static_cast<float>(number)));
}

/// Each step is exact, and a negative number or a NaN gives two words of 0.
Value to_unsigned(ir::Builder& b, Value x, Element from) {
  const auto word_of = [&](Value real) {
    const mlir::Type words = ir::with_lanes(b.getI32Type(), ir::lanes_of(x.getType()));
    return b.resize(b.make<ir::RoutineOp>(words, trace::name_of(trace::Op::cast), real,
                                          Type{from}.name(), Type{Element::u32}.name(), 0),
                    64);
  };
  const Value high =
      b.make<mlir::math::TruncOp>(b.make<arith::MulFOp>(x, real_like(b, x, 0x1p-32)));
  const Value low =
      word_of(b.make<arith::SubFOp>(x, b.make<arith::MulFOp>(high, real_like(b, x, 0x1p32))));
  const Value both =
      b.make<arith::OrIOp>(b.make<arith::ShLIOp>(word_of(high), b.constant_like(low, 32)), low);
  const Value overflows =
      b.make<arith::CmpFOp>(arith::CmpFPredicate::OGE, x, real_like(b, x, 0x1p64));
  return b.select(overflows, b.constant_like(low, UINT64_MAX), both);
}

Value to_signed(ir::Builder& b, Value x, Element from) {
  const Value size = to_unsigned(b, b.make<mlir::math::AbsFOp>(x), from);
  const Value is_negative = b.make<arith::CmpFOp>(arith::CmpFPredicate::OLT, x, real_like(b, x, 0));
  const Value sign = b.resize(is_negative, 64, true);
  const Value largest = b.make<arith::SubIOp>(b.constant_like(size, INT64_MAX), sign);
  return b.make<arith::SubIOp>(b.make<arith::XOrIOp>(b.make<arith::MinUIOp>(size, largest), sign),
                               sign);
}

}  // namespace

void expand_long_conversions(ir::Function function) {
  ir::Builder b(function);
  function.walk([&](ir::RoutineOp cast) {
    const Type to{cast.to_element()};
    if (cast.opcode() != trace::Op::cast || !to.is_integer() || ir::width_of(cast.getType()) != 64)
      return;
    b.stand_before(cast);
    cast.replaceAllUsesWith((to.is_signed_integer() ? to_signed : to_unsigned)(
        b, cast.getInputs().front(), cast.from_element()));
    cast.erase();
  });
}

}  // namespace cubist::shader
