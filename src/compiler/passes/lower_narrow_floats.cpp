// Floats of 8 and 16 bits are computed in F32 and held as integers, since no target has them all.
// For `+`, `-` and `*` the second rounding never changes a result, so an instruction may do
// instead.

#include <mlir/IR/TypeUtilities.h>

#include "compiler/import/arithmetic.hpp"
#include "compiler/ir/evaluate.hpp"
#include "compiler/passes/passes.hpp"
#include "polyfill/polyfill.hpp"

namespace cubist::passes {
namespace {

namespace arith = mlir::arith;
using mlir::Value;
using trace::Op;

mlir::Type with_lanes_of(mlir::Type shape, mlir::Type lane) {
  return ir::with_lanes(lane, ir::lanes_of(shape));
}

/// Any other type than a narrow float stays.
mlir::Type as_bits(mlir::Type type) {
  if (!ir::narrow_float_of(type)) return type;
  return with_lanes_of(type, mlir::IntegerType::get(type.getContext(), ir::width_of(type)));
}

std::optional<Op> instruction_for(mlir::Operation* op) {
  if (llvm::isa<arith::AddFOp>(op)) return Op::add;
  if (llvm::isa<arith::SubFOp>(op)) return Op::sub;
  if (llvm::isa<arith::MulFOp>(op)) return Op::mul;
  return std::nullopt;
}

/// A 32-bit integer that F32 holds exactly, and that rounds to a narrow float as `x` does: a large
/// one loses its low byte, and has the next bit set if that was not 0.
Value rounded_to_odd(ir::Builder& b, Value x, bool is_signed) {
  const auto number = [&](ir::Bits bits) { return b.constant_like(x, bits); };
  const auto is_below = [&](Value value, ir::Bits bound) {
    return b.compare(arith::CmpIPredicate::ult, value, number(bound));
  };
  constexpr ir::Bits exact = ir::Bits{1} << 24U;
  const Value is_exact =
      is_signed ? is_below(b.make<arith::AddIOp>(x, number(exact)), 2 * exact) : is_below(x, exact);
  const Value carry = b.make<arith::AddIOp>(b.make<arith::AndIOp>(x, number(0xFF)), number(0xFF));
  return b.select(is_exact, x,
                  b.make<arith::AndIOp>(b.make<arith::OrIOp>(x, carry), number(0xFFFF'FF00)));
}

/// Leaves only the casts that src/polyfill has. Null if this is one.
Value cast_through_f32(ir::Builder& b, ir::RoutineOp cast) {
  const Type from{cast.from_element()};
  const Element to = cast.to_element();
  Value value = cast.getInputs().front();
  if (ir::narrow_float_of(value.getType())) {
    if (to == Element::f32) return nullptr;
  } else if (from.is_float() || ir::width_of(value) == 64) {
    return nullptr;
  } else if (ir::width_of(value) == 32) {
    value = rounded_to_odd(b, value, from.is_signed_integer());
  }
  return ir::build_cast(b, ir::build_cast(b, value, from.element, Element::f32), Element::f32, to);
}

/// On the sign bit alone, since a round trip would saturate an infinite E5M2.
Value change_sign(ir::Builder& b, mlir::Operation* op) {
  const mlir::Type type = op->getResult(0).getType();
  const Value bits = b.reinterpret(op->getOperand(0), as_bits(type));
  const ir::Bits sign = ir::Bits{1} << (ir::width_of(type) - 1);
  if (llvm::isa<arith::NegFOp>(op))
    return b.reinterpret(b.make<arith::XOrIOp>(bits, b.constant_like(bits, sign)), type);
  return b.reinterpret(b.make<arith::AndIOp>(bits, b.constant_like(bits, sign - 1)), type);
}

Value compute_in_f32(ir::Builder& b, mlir::Operation* op, Element element) {
  const auto widened = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return ir::build_cast(b, operand, element, Element::f32);
  });
  mlir::Operation* wide = b.clone(*op);
  wide->setOperands(widened);
  Value result = wide->getResult(0);
  const bool rounds = ir::width_of(result) > 1;
  if (auto routine = llvm::dyn_cast<ir::RoutineOp>(wide)) {
    routine.setFrom(Type{Element::f32}.name());
    if (rounds) routine.setTo(routine.getFrom());
  }
  if (!rounds) return result;
  result.setType(widened.front().getType());
  return ir::build_cast(b, result, Element::f32, element);
}

/// Null for an operation that only moves bits, or has no narrow float.
Value lower_arithmetic(ir::Builder& b, mlir::Operation* op, const Target& target) {
  auto routine = llvm::dyn_cast<ir::RoutineOp>(op);
  if (!routine && !llvm::isa<arith::ArithFastMathInterface>(op)) return nullptr;
  b.stand_before(op);
  if (routine && routine.opcode() == Op::cast) return cast_through_f32(b, routine);
  const std::optional<Element> element = ir::narrow_float_of(op->getOperand(0).getType());
  if (!element) return nullptr;
  if (llvm::isa<arith::NegFOp, mlir::math::AbsFOp>(op)) return change_sign(b, op);
  const std::optional<Op> name = instruction_for(op);
  if (!name || !polyfill::is_native({*name, *element, *element, 0}, target))
    return compute_in_f32(b, op, *element);
  const bool may_fuse = arith::bitEnumContainsAny(
      llvm::cast<arith::ArithFastMathInterface>(op).getFastMathFlagsAttr().getValue(),
      arith::FastMathFlags::contract);
  return b.make<ir::RoutineOp>(op->getResult(0).getType(), trace::name_of(*name), op->getOperands(),
                               Type{*element}.name(), Type{*element}.name(),
                               may_fuse ? detail::relax::fuse : 0);
}

void hold_as_bits(mlir::Operation* op) {
  for (mlir::Region& region : op->getRegions()) {
    for (Value argument : region.getArguments()) argument.setType(as_bits(argument.getType()));
  }
  for (Value result : op->getResults()) result.setType(as_bits(result.getType()));
  if (auto constant = llvm::dyn_cast<arith::ConstantOp>(op)) {
    if (constant.getValue().getType() != constant.getType())
      constant.setValueAttr(ir::constant_of(constant.getType(), ir::bits_of(constant.getValue())));
  } else if (auto array = llvm::dyn_cast<ir::LocalOp>(op)) {
    array.setElement(as_bits(array.getElement()));
  }
}

}  // namespace

void lower_narrow_floats(ir::Function function, const Target& target) {
  ir::Builder b(function);
  function.walk([&](mlir::Operation* op) {
    if (const Value lowered = lower_arithmetic(b, op, target)) {
      op->getResult(0).replaceAllUsesWith(lowered);
      op->erase();
    }
  });
  function.walk(hold_as_bits);
  function.walk([](arith::BitcastOp cast) {
    if (cast.getIn().getType() != cast.getType()) return;
    cast.replaceAllUsesWith(cast.getIn());
    cast.erase();
  });
  ir::update_signature(function);
}

}  // namespace cubist::passes
