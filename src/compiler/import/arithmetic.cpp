#include "compiler/import/arithmetic.hpp"

#include <mlir/IR/Matchers.h>

#include "compiler/ir/evaluate.hpp"

namespace cubist::ir {
namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
using mlir::Value;
using trace::Op;
using Predicate = Builder::Predicate;

mlir::Type shaped_like(Builder& b, Value like, Element element) {
  return to_ir(b.getContext(), {element, static_cast<int>(lanes_of(like.getType()))},
               static_cast<int>(index_bits_of(b.kernel())));
}

Value routine(Builder& b, Op op, Element from, Element to, std::uint8_t relaxations,
              mlir::ValueRange operands) {
  return b.make<RoutineOp>(shaped_like(b, operands[0], to), trace::name_of(op), operands,
                           Type{from}.name(), Type{to}.name(), relaxations);
}

arith::FastMathFlags flags_for(std::uint8_t relaxations) {
  namespace relax = cubist::detail::relax;
  using enum arith::FastMathFlags;
  arith::FastMathFlags flags = none;
  for (const auto& [bit, flag] : {std::pair{relax::fuse, contract},
                                  {relax::reassociate, reassoc},
                                  {relax::assume_finite, nnan | ninf},
                                  {relax::ignore_zero_sign, nsz},
                                  {relax::reciprocal, arcp},
                                  {relax::approximate, afn}}) {
    if ((relaxations & bit) != 0) flags = flags | flag;
  }
  return flags;
}

Value float_operation(Builder& b, Op op, Element element, std::uint8_t relaxations,
                      mlir::ValueRange in) {
  const arith::FastMathFlags flags = flags_for(relaxations);
  // Contraction is only for multiply-adds: LLVM would also take it as permission to approximate a
  // square root.
  const arith::FastMathFlags unfused =
      relaxations == cubist::detail::relax::fuse ? arith::FastMathFlags::none : flags;
  using enum arith::CmpFPredicate;
  switch (op) {
    case Op::add: return b.make<arith::AddFOp>(in[0], in[1], flags);
    case Op::sub: return b.make<arith::SubFOp>(in[0], in[1], flags);
    case Op::mul: return b.make<arith::MulFOp>(in[0], in[1], flags);
    case Op::div: return b.make<arith::DivFOp>(in[0], in[1], unfused);
    case Op::neg: return b.make<arith::NegFOp>(in[0]);
    case Op::abs: return b.make<math::AbsFOp>(in[0]);
    case Op::min: return b.make<arith::MinimumFOp>(in[0], in[1], unfused);
    case Op::max: return b.make<arith::MaximumFOp>(in[0], in[1], unfused);
    case Op::eq: return b.make<arith::CmpFOp>(OEQ, in[0], in[1]);
    case Op::ne: return b.make<arith::CmpFOp>(UNE, in[0], in[1]);
    case Op::lt: return b.make<arith::CmpFOp>(OLT, in[0], in[1]);
    case Op::le: return b.make<arith::CmpFOp>(OLE, in[0], in[1]);
    case Op::gt: return b.make<arith::CmpFOp>(OGT, in[0], in[1]);
    case Op::ge: return b.make<arith::CmpFOp>(OGE, in[0], in[1]);
    case Op::fma: return b.make<math::FmaOp>(in[0], in[1], in[2], unfused);
    case Op::sqrt: return b.make<math::SqrtOp>(in[0], unfused);
    case Op::copysign: return b.make<math::CopySignOp>(in[0], in[1]);
    case Op::floor: return b.make<math::FloorOp>(in[0]);
    case Op::ceil: return b.make<math::CeilOp>(in[0]);
    case Op::trunc: return b.make<math::TruncOp>(in[0]);
    case Op::rint: return b.make<math::RoundEvenOp>(in[0]);
    case Op::isnan:
    case Op::isinf:
    case Op::isfinite:
    case Op::signbit: return routine(b, op, element, Element::boolean, 0, in);
    default: return routine(b, op, element, element, relaxations, in);
  }
}

/// 1 in place of a divisor that would trap: `x / 0` is `x`, and `MIN / -1` is `MIN`.
Value safe_divisor(Builder& b, Value dividend, Value divisor, bool is_signed) {
  llvm::APInt known;
  if (mlir::matchPattern(divisor, mlir::m_ConstantInt(&known)) && !known.isZero() &&
      !known.isAllOnes()) {
    return divisor;
  }
  if (!is_signed) return b.make<arith::MaxUIOp>(divisor, b.constant_like(divisor, 1));
  const auto equals = [&](Value value, Bits bits) {
    return b.compare(Predicate::eq, value, b.constant_like(value, bits));
  };
  const Value overflows = b.make<arith::AndIOp>(
      equals(dividend, Bits{1} << (width_of(dividend) - 1)), equals(divisor, ~Bits{0}));
  return b.select(b.make<arith::OrIOp>(equals(divisor, 0), overflows), b.constant_like(divisor, 1),
                  divisor);
}

template <class Signed, class Unsigned>
Value by_sign(Builder& b, bool is_signed, Value x, Value y) {
  mlir::Operation* op =
      is_signed ? b.make<Signed>(x, y).getOperation() : b.make<Unsigned>(x, y).getOperation();
  return op->getResults().back();
}

Value integer_operation(Builder& b, Op op, Element element, mlir::ValueRange in) {
  const bool is_signed = Type{element}.is_signed_integer();
  const Value x = in[0];
  const auto count = [&]() -> Value {
    const Bits mask = width_of(x) - 1;
    if (const auto known = constant_integer(in[1])) return b.constant_like(x, *known & mask);
    return b.make<arith::AndIOp>(in[1], b.constant_like(x, mask));
  };
  const auto negated = [&]() -> Value { return b.make<arith::SubIOp>(b.constant_like(x, 0), x); };
  switch (op) {
    case Op::add: return b.make<arith::AddIOp>(x, in[1]);
    case Op::sub: return b.make<arith::SubIOp>(x, in[1]);
    case Op::mul: return b.make<arith::MulIOp>(x, in[1]);
    case Op::div:
      return by_sign<arith::DivSIOp, arith::DivUIOp>(b, is_signed, x,
                                                     safe_divisor(b, x, in[1], is_signed));
    case Op::rem:
      return by_sign<arith::RemSIOp, arith::RemUIOp>(b, is_signed, x,
                                                     safe_divisor(b, x, in[1], is_signed));
    case Op::neg: return negated();
    case Op::abs: return is_signed ? b.make<arith::MaxSIOp>(x, negated()) : x;
    case Op::min: return by_sign<arith::MinSIOp, arith::MinUIOp>(b, is_signed, x, in[1]);
    case Op::max: return by_sign<arith::MaxSIOp, arith::MaxUIOp>(b, is_signed, x, in[1]);
    case Op::mul_hi:
      return by_sign<arith::MulSIExtendedOp, arith::MulUIExtendedOp>(b, is_signed, x, in[1]);
    case Op::bit_and: return b.make<arith::AndIOp>(x, in[1]);
    case Op::bit_or: return b.make<arith::OrIOp>(x, in[1]);
    case Op::bit_xor: return b.make<arith::XOrIOp>(x, in[1]);
    case Op::bit_not: return b.invert(x);
    case Op::shl: return b.make<arith::ShLIOp>(x, count());
    case Op::shr: return by_sign<arith::ShRSIOp, arith::ShRUIOp>(b, is_signed, x, count());
    case Op::popcount: return b.resize(b.make<math::CtPopOp>(x), 32);
    case Op::countl_zero: return b.resize(b.make<math::CountLeadingZerosOp>(x), 32);
    case Op::countr_zero: return b.resize(b.make<math::CountTrailingZerosOp>(x), 32);
    case Op::find_first_set: return routine(b, op, element, Element::u32, 0, in);
    case Op::eq: return b.compare(Predicate::eq, x, in[1]);
    case Op::ne: return b.compare(Predicate::ne, x, in[1]);
    case Op::lt: return b.compare(is_signed ? Predicate::slt : Predicate::ult, x, in[1]);
    case Op::le: return b.compare(is_signed ? Predicate::sle : Predicate::ule, x, in[1]);
    case Op::gt: return b.compare(is_signed ? Predicate::sgt : Predicate::ugt, x, in[1]);
    case Op::ge: return b.compare(is_signed ? Predicate::sge : Predicate::uge, x, in[1]);
    default: return routine(b, op, element, element, 0, in);
  }
}

/// Tf32 among them, though the IR holds it as an `f32`.
bool is_narrow_float(Element element) {
  using cubist::detail::format_of;
  return Type{element}.is_float() && format_of(element).digits() < format_of(Element::f32).digits();
}

Value integer_to_float(Builder& b, Value value, Element from, Element to) {
  if (Type{from}.is_signed_integer())
    return b.make<arith::SIToFPOp>(shaped_like(b, value, to), value);
  return b.make<arith::UIToFPOp>(shaped_like(b, value, to), value);
}

}  // namespace

Element computed_as(Element element, unsigned index_bits) {
  if (element == Element::index) return index_bits == 32 ? Element::u32 : Element::u64;
  return Type{element}.is_float() && element != Element::f64 ? Element::f32 : element;
}

Value build_cast(Builder& builder, Value value, Element from, Element to) {
  if (from == to) return value;
  const unsigned index_bits = index_bits_of(builder.kernel());
  if (!narrow_float_of(value.getType())) from = computed_as(from, index_bits);
  if (!is_narrow_float(to)) to = computed_as(to, index_bits);
  if (from == to) return value;
  if (is_narrow_float(from) || is_narrow_float(to))
    return routine(builder, Op::cast, from, to, 0, value);

  if (to == Element::boolean)
    return build_lanewise(builder, Op::ne, from, 0, {value, builder.constant_like(value, 0)});
  if (!Type{from}.is_float()) {
    if (Type{to}.is_float()) return integer_to_float(builder, value, from, to);
    return builder.resize(value, trace::bit_width(to, 0), Type{from}.is_signed_integer());
  }
  if (to == Element::f64)
    return builder.make<arith::ExtFOp>(shaped_like(builder, value, to), value);
  if (to == Element::f32)
    return builder.make<arith::TruncFOp>(shaped_like(builder, value, to), value);
  return routine(builder, Op::cast, from, to, 0, value);
}

Value build_lanewise(Builder& builder, Op op, Element element, std::uint8_t relaxations,
                     mlir::ValueRange operands) {
  const Element computed = computed_as(element, index_bits_of(builder.kernel()));
  if (!Type{element}.is_float()) return integer_operation(builder, op, computed, operands);
  const bool has_own_type = narrow_float_of(operands[0].getType()).has_value();
  const Value result =
      float_operation(builder, op, has_own_type ? element : computed, relaxations, operands);
  if (has_own_type || width_of(result) == 1) return result;
  if (element == Element::flex32)
    result.getDefiningOp()->setAttr(relaxed_precision_attribute, builder.getUnitAttr());
  return build_cast(builder, result, computed, element);
}

}  // namespace cubist::ir
