#include <bit>
#include <cmath>

#include "compiler/ir/builder.hpp"
#include "compiler/shader/passes.hpp"
#include "trace/record/record.hpp"

namespace cubist::shader {

void round_by_adding(ir::Kernel kernel) {
  namespace arith = mlir::arith;
  using enum arith::CmpFPredicate;
  ir::Builder b(kernel);
  kernel.walk([&](ir::RoutineOp cast) {
    const Type to{cast.to_element()};
    auto rounding = cast.getInputs().front().getDefiningOp<mlir::math::RoundEvenOp>();
    if (!rounding || cast.opcode() != trace::Op::cast || cast.from_element() != Element::f32 ||
        !to.is_integer() || !has_narrow_lanes(cast.getType()))
      return;
    b.stand_before(cast);
    mlir::Value x = rounding.getOperand();
    const auto real = [&](float value) {
      return b.constant_like(x, std::bit_cast<std::uint32_t>(value));
    };
    const auto limit = [&](arith::CmpFPredicate is_within, float bound) {
      x = b.select(b.make<arith::CmpFOp>(is_within, x, real(bound)), x, real(bound));
    };
    const int bits = static_cast<int>(ir::width_of(cast.getType()));
    const float end = std::ldexp(1.0F, to.is_signed_integer() ? bits - 1 : bits);
    if (to.is_signed_integer()) x = b.select(b.make<arith::CmpFOp>(UNO, x, x), real(0), x);
    limit(OGT, to.is_signed_integer() ? -end : 0);
    limit(OLT, end - 1);
    // The last place of the sum is 1, and its low bits are those of the integer.
    const mlir::Value sum = b.make<arith::AddFOp>(x, real(0x1.8p23F));
    const mlir::Type words = ir::with_lanes(b.getI32Type(), ir::lanes_of(x.getType()));
    cast.replaceAllUsesWith(b.resize(b.reinterpret(sum, words), bits));
    cast.erase();
  });
}

}  // namespace cubist::shader
