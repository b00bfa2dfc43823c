#include "compiler/shader/spirv/instructions.hpp"

#include <array>
#include <cmath>

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/evaluate.hpp"
#include "compiler/ir/op_table.hpp"
#include "trace/record/record.hpp"

namespace cubist::spirv {
namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
using enum spv::Op;
using ir::OpTable;

const spv::Op* core_instruction(mlir::Operation* op) {
  static const auto table = OpTable<spv::Op>()
                                .add<arith::AddIOp>(OpIAdd)
                                .add<arith::SubIOp>(OpISub)
                                .add<arith::MulIOp>(OpIMul)
                                .add<arith::AndIOp>(OpBitwiseAnd)
                                .add<arith::OrIOp>(OpBitwiseOr)
                                .add<arith::XOrIOp>(OpBitwiseXor)
                                .add<arith::ShLIOp>(OpShiftLeftLogical)
                                .add<arith::ShRSIOp>(OpShiftRightArithmetic)
                                .add<arith::ShRUIOp>(OpShiftRightLogical)
                                .add<math::CtPopOp>(OpBitCount)
                                .add<arith::AddFOp>(OpFAdd)
                                .add<arith::SubFOp>(OpFSub)
                                .add<arith::MulFOp>(OpFMul)
                                .add<arith::DivFOp>(OpFDiv)
                                .add<arith::DivSIOp>(OpSDiv)
                                .add<arith::DivUIOp>(OpUDiv)
                                .add<arith::RemUIOp>(OpUMod)
                                .add<arith::NegFOp>(OpFNegate)
                                .add<arith::ExtFOp>(OpFConvert)
                                .add<arith::TruncFOp>(OpFConvert)
                                .add<arith::SelectOp>(OpSelect);
  return table.find(op);
}

const GLSLstd450* extended_instruction(mlir::Operation* op) {
  static const auto table = OpTable<GLSLstd450>()
                                .add<arith::MinSIOp>(GLSLstd450SMin)
                                .add<arith::MaxSIOp>(GLSLstd450SMax)
                                .add<arith::MinUIOp>(GLSLstd450UMin)
                                .add<arith::MaxUIOp>(GLSLstd450UMax)
                                .add<math::SqrtOp>(GLSLstd450Sqrt)
                                .add<math::AbsFOp>(GLSLstd450FAbs)
                                .add<math::FloorOp>(GLSLstd450Floor)
                                .add<math::CeilOp>(GLSLstd450Ceil)
                                .add<math::TruncOp>(GLSLstd450Trunc)
                                .add<math::RoundEvenOp>(GLSLstd450RoundEven);
  return table.find(op);
}

const spv::Op* logical_instruction(mlir::Operation* op) {
  static const auto table = OpTable<spv::Op>()
                                .add<arith::AndIOp>(OpLogicalAnd)
                                .add<arith::OrIOp>(OpLogicalOr)
                                .add<arith::XOrIOp>(OpLogicalNotEqual)
                                .add<arith::SelectOp>(OpSelect);
  return table.find(op);
}

bool allows(mlir::Operation* op, arith::FastMathFlags any_of) {
  auto relaxed = llvm::dyn_cast<arith::ArithFastMathInterface>(op);
  return relaxed && relaxed.getFastMathFlagsAttr() &&
         arith::bitEnumContainsAny(relaxed.getFastMathFlagsAttr().getValue(), any_of);
}

/// Permission to contract is not passed on, as drivers take it as permission to reassociate.
void decorate_precision(Writer& w, mlir::Operation* op, Value result) {
  using enum arith::FastMathFlags;
  if (op->hasAttr(ir::relaxed_precision_attribute))
    w.decorate(result.id, spv::Decoration::RelaxedPrecision);
  if (!ir::rounds(op)) return;
  if (!allows(op, llvm::isa<arith::DivFOp>(op) ? arcp : reassoc))
    w.decorate(result.id, spv::Decoration::NoContraction);
}

Value compare_integers(Writer& w, arith::CmpIPredicate predicate, Value a, Value b) {
  static constexpr std::array table{OpIEqual,           OpINotEqual,      OpSLessThan,
                                    OpSLessThanEqual,   OpSGreaterThan,   OpSGreaterThanEqual,
                                    OpULessThan,        OpULessThanEqual, OpUGreaterThan,
                                    OpUGreaterThanEqual};
  const auto number = [&](Value x) { return width_of(x.type) == 1 ? w.resize(x, 32, true) : x; };
  const Value left = number(a);
  return w.compare(table[static_cast<std::size_t>(predicate)], left, number(b));
}

Value either_is_nan(Writer& w, Value a, Value b) {
  const Value first = w.is_nan(a);
  return w.binary(OpLogicalOr, first, w.is_nan(b));
}

Value compare_floats(Writer& w, arith::CmpFPredicate predicate, Value a, Value b) {
  using enum arith::CmpFPredicate;
  const mlir::Type type = w.integers(1, a.type);
  if (predicate == AlwaysFalse || predicate == AlwaysTrue)
    return w.constant(type, predicate == AlwaysTrue ? 1 : 0);
  if (predicate == UNO) return either_is_nan(w, a, b);
  if (predicate == ORD) return w.make(OpLogicalNot, type, {either_is_nan(w, a, b)});
  static constexpr std::array table{OpNop,
                                    OpFOrdEqual,
                                    OpFOrdGreaterThan,
                                    OpFOrdGreaterThanEqual,
                                    OpFOrdLessThan,
                                    OpFOrdLessThanEqual,
                                    OpFOrdNotEqual,
                                    OpNop,
                                    OpFUnordEqual,
                                    OpFUnordGreaterThan,
                                    OpFUnordGreaterThanEqual,
                                    OpFUnordLessThan,
                                    OpFUnordLessThanEqual,
                                    OpFUnordNotEqual};
  return w.compare(table[static_cast<std::size_t>(predicate)], a, b);
}

/// `FMin` and `FMax` are undefined for NaN. `beats` compares the winner with the loser.
Value extreme(Writer& w, mlir::Operation* op, spv::Op beats, Value a, Value b) {
  llvm::APFloat limit(0.0);
  if (mlir::matchPattern(op->getOperand(1), mlir::m_ConstantFloat(&limit)) && !limit.isNaN())
    return w.select(w.compare(beats, b, a), b, a);
  if (allows(op, arith::FastMathFlags::nnan))
    return w.make(beats == OpFOrdLessThan ? GLSLstd450NMin : GLSLstd450NMax, a.type, {a, b});
  const Value wins = w.compare(beats, a, b);
  return w.select(w.binary(OpLogicalOr, wins, w.is_nan(a)), a, b);
}

/// With only one mask, it is one instruction on NVIDIA's GPUs.
Value copy_sign(Writer& w, Value magnitude, Value sign) {
  const mlir::Type type = w.bits_type(sign.type);
  const Value bits = w.reinterpret(magnitude, type);
  const Value differences = w.binary(OpBitwiseXor, bits, w.reinterpret(sign, type));
  const Value top = w.constant(type, std::uint64_t{1} << (width_of(type) - 1));
  return w.reinterpret(w.binary(OpBitwiseXor, bits, w.binary(OpBitwiseAnd, differences, top)),
                       sign.type);
}

Value fused(Writer& w, mlir::Operation* op, const Values& in) {
  const mlir::Type type = in[0].type;
  if (!w.profile().has_fma_instruction || op->hasAttr(ir::relaxed_precision_attribute)) {
    return w.make(GLSLstd450Fma, type, {in[0], in[1], in[2]});
  }
  w.require(khr::fma, "SPV_KHR_fma");
  return w.make(khr::op_fma, type, {in[0], in[1], in[2]});
}

Values extended_product(Writer& w, Value a, Value b, bool is_signed) {
  const unsigned bits = width_of(a.type);
  if (bits < 32) {
    const Value wide = w.resize(a, 32, is_signed);
    const Value product = w.binary(OpIMul, wide, w.resize(b, 32, is_signed));
    return {w.resize(product, bits),
            w.resize(w.binary(OpShiftRightLogical, product, w.constant(wide.type, bits)), bits)};
  }
  const Id half = w.type_of(a.type);
  const Id pair = w.value(is_signed ? OpSMulExtended : OpUMulExtended,
                          w.type(OpTypeStruct, {half, half}), {a, b});
  return {w.make(OpCompositeExtract, a.type, {pair, 0}),
          w.make(OpCompositeExtract, a.type, {pair, 1})};
}

/// Vulkan leaves `OpSRem` undefined for a negative operand.
Value signed_remainder(Writer& w, Value a, Value b) {
  const Value zero = w.constant(a.type, 0);
  const auto with_sign_of = [&](Value sign, Value x) {
    const Value is_negative = w.compare(OpSLessThan, sign, zero);
    return w.select(is_negative, w.binary(OpISub, zero, x), x);
  };
  const Value dividend = with_sign_of(a, a);
  return with_sign_of(a, w.binary(OpUMod, dividend, with_sign_of(b, b)));
}

Value to_float(Writer& w, Value x, mlir::Type type, bool is_signed) {
  if (width_of(x.type) < 32) x = w.resize(x, 32, is_signed);
  return w.make(is_signed ? OpConvertSToF : OpConvertUToF, type, {x});
}

/// `type` may be wider than `to`.
Value to_integer(Writer& w, Value x, mlir::Type type, Type to) {
  const bool is_signed = to.is_signed_integer();
  const unsigned bits = width_of(type);
  const unsigned digits = (8 * to.bytes()) - (is_signed ? 1 : 0);
  const double limit = std::ldexp(1.0, static_cast<int>(digits));
  const double below = width_of(x.type) == 64 ? std::nextafter(limit, 0.0)
                                              : std::nextafter(static_cast<float>(limit), 0.0F);
  if (is_signed) x = w.select(w.is_nan(x), w.real(x.type, 0), x);
  const Value raised = w.make(GLSLstd450NMax, x.type, {x, w.real(x.type, is_signed ? -limit : 0)});
  const Value fitting = w.make(GLSLstd450NMin, x.type, {raised, w.real(x.type, below)});
  const Value whole = w.resize(w.make(is_signed ? OpConvertFToS : OpConvertFToU,
                                      w.integers(std::max(bits, 32U), type), {fitting}),
                               bits);
  if (below >= limit - 1 && limit - 1 != limit) return whole;
  return w.select(w.compare(OpFOrdGreaterThanEqual, x, w.real(x.type, limit)),
                  w.constant(type, llvm::maxUIntN(digits)), whole);
}

Value splat(Writer& w, Value lane, mlir::Type like) {
  return w.make(OpCompositeConstruct, Writer::shaped(lane.type, like),
                Words(ir::lanes_of(like), lane));
}

/// Calls `function` on each lane of `x`, and gathers the results.
Value map_lanes(Writer& w, Value x, mlir::Type type, llvm::function_ref<Value(Value)> function) {
  if (ir::lanes_of(type) == 1) return function(x);
  Words lanes;
  for (unsigned k = 0; k < ir::lanes_of(type); ++k) {
    lanes.push_back(
        function(w.make(OpCompositeExtract, mlir::getElementTypeOrSelf(x.type), {x, k})));
  }
  return w.make(OpCompositeConstruct, type, lanes);
}

/// The bits of an `F16` are an `i16`, or the low half of an `i32`.
Value halves_from_bits(Writer& w, Value bits) {
  const mlir::Type half = mlir::Float16Type::get(bits.type.getContext());
  const mlir::Type halves = Writer::shaped(half, bits.type);
  if (width_of(bits.type) == 16) return w.reinterpret(bits, halves);
  return map_lanes(w, bits, halves, [&](Value word) {
    return w.make(OpCompositeExtract, half, {w.reinterpret(word, ir::with_lanes(half, 2)), 0});
  });
}

Value bits_of_halves(Writer& w, Value halves, mlir::Type type) {
  if (width_of(type) == 16) return w.reinterpret(halves, type);
  return map_lanes(w, halves, type, [&](Value lane) {
    return w.reinterpret(w.make(OpCompositeConstruct, ir::with_lanes(lane.type, 2),
                                {lane, w.constant(lane.type, 0)}),
                         w.integers(32));
  });
}

Value convert(Writer& w, ir::RoutineOp op, Value x) {
  const Type to{op.to_element()};
  const mlir::Type type = op.getType();
  if (to.is_integer()) return to_integer(w, x, type, to);
  if (to.element == Element::f32) return w.make(OpFConvert, type, {halves_from_bits(w, x)});
  const mlir::Type halves = Writer::shaped(mlir::Float16Type::get(op.getContext()), type);
  return bits_of_halves(w, w.make(OpFConvert, halves, {x}), type);
}

Value half_arithmetic(Writer& w, spv::Op opcode, const Values& in) {
  const Value left = halves_from_bits(w, in[0]);
  const Value result = w.binary(opcode, left, halves_from_bits(w, in[1]));
  w.decorate(result.id, spv::Decoration::NoContraction);
  return bits_of_halves(w, result, in[0].type);
}

Value native_routine(Writer& w, ir::RoutineOp op, const Values& in) {
  const Value x = in[0];
  const auto call = [&](GLSLstd450 instruction) { return w.make(instruction, x.type, {x}); };
  switch (op.opcode()) {
    case trace::Op::cast: return convert(w, op, x);
    case trace::Op::add: return half_arithmetic(w, OpFAdd, in);
    case trace::Op::sub: return half_arithmetic(w, OpFSub, in);
    case trace::Op::mul: return half_arithmetic(w, OpFMul, in);
    case trace::Op::reverse_bits: return w.make(OpBitReverse, x.type, {x});
    case trace::Op::fmin: return w.make(GLSLstd450NMin, x.type, {x, in[1]});
    case trace::Op::fmax: return w.make(GLSLstd450NMax, x.type, {x, in[1]});
    case trace::Op::exp2: return call(GLSLstd450Exp2);
    case trace::Op::log2: return call(GLSLstd450Log2);
    case trace::Op::sin: return call(GLSLstd450Sin);
    case trace::Op::cos: return call(GLSLstd450Cos);
    case trace::Op::rsqrt: return call(GLSLstd450InverseSqrt);
    case trace::Op::tanh: {
      // A driver may divide two exponentials, which overflow. From 10 on the result rounds to 1.
      const Value is_far = w.compare(OpFOrdGreaterThan, call(GLSLstd450FAbs), w.real(x.type, 10));
      const Value sign = call(GLSLstd450FSign);
      return w.select(is_far, sign, call(GLSLstd450Tanh));
    }
    default: return {};
  }
}

// Selects keep the vector in registers, and give a meaning to an index out of range.
Value extract_lane(Writer& w, ir::ExtractOp op, Value vector, Value index) {
  const auto lane = [&](std::uint64_t k) {
    return w.make(OpCompositeExtract, op.getType(), {vector, k});
  };
  const unsigned lanes = ir::lanes_of(vector.type);
  if (const auto known = mlir::getConstantIntValue(op.getIndex());
      known && std::cmp_less(*known, lanes) && *known >= 0)
    return lane(*known);
  Value result = w.constant(op.getType(), 0);
  for (unsigned k = 0; k < lanes; ++k) {
    const Value is_it = w.compare(OpIEqual, index, w.constant(index.type, k));
    result = w.select(is_it, lane(k), result);
  }
  return result;
}

Value insert_lane(Writer& w, ir::InsertOp op, Value lane, Value vector, Value index) {
  const unsigned lanes = ir::lanes_of(vector.type);
  if (const auto known = mlir::getConstantIntValue(op.getIndex());
      known && std::cmp_less(*known, lanes) && *known >= 0) {
    return w.make(OpCompositeInsert, vector.type, {lane, vector, *known});
  }
  const Value indices = splat(w, index, vector.type);
  const Value is_it = w.compare(OpIEqual, indices, w.constant(indices.type, {0, 1, 2, 3}));
  return w.select(is_it, splat(w, lane, vector.type), vector);
}

/// Null if SPIR-V has no single instruction for the operation.
Value instruction(Writer& w, mlir::Operation* op, mlir::Type type, const Values& in) {
  const Words operands(in.begin(), in.end());
  const bool is_logic = width_of(type) == 1;
  if (const auto* opcode = is_logic ? logical_instruction(op) : core_instruction(op))
    return w.make(*opcode, type, operands);
  if (!is_logic) {
    const auto* number = extended_instruction(op);
    return number != nullptr ? w.make(*number, type, operands) : Value{};
  }
  // Canonical forms may do arithmetic on booleans.
  const Values numbers = llvm::map_to_vector<4>(in, [&](Value x) { return w.resize(x, 32, true); });
  const Value number = instruction(w, op, w.integers(32, type), numbers);
  return number.id != 0 ? w.resize(number, 1) : number;
}

Value single_result(Writer& w, mlir::Operation* op, const Values& in) {
  const mlir::Type type = op->getResult(0).getType();
  return llvm::TypeSwitch<mlir::Operation*, Value>(op)
      .Case([&](arith::ConstantOp constant) {
        return w.constant(type, ir::bits_of(constant.getValue()));
      })
      .Case([&](ir::SplatOp) { return splat(w, in[0], type); })
      .Case([&](ir::ExtractOp extract) { return extract_lane(w, extract, in[0], in[1]); })
      .Case([&](ir::InsertOp insert) { return insert_lane(w, insert, in[0], in[1], in[2]); })
      .Case<ir::RepackOp, arith::BitcastOp>([&](auto) { return w.reinterpret(in[0], type); })
      .Case<arith::ExtUIOp, arith::TruncIOp>([&](auto) { return w.resize(in[0], width_of(type)); })
      .Case([&](arith::ExtSIOp) { return w.resize(in[0], width_of(type), true); })
      .Case([&](arith::SIToFPOp) { return to_float(w, in[0], type, true); })
      .Case([&](arith::UIToFPOp) { return to_float(w, in[0], type, false); })
      .Case([&](arith::FPToUIOp) { return w.make(OpConvertFToU, type, {in[0]}); })
      .Case([&](arith::CmpIOp compare) {
        return compare_integers(w, compare.getPredicate(), in[0], in[1]);
      })
      .Case([&](arith::CmpFOp compare) {
        return compare_floats(w, compare.getPredicate(), in[0], in[1]);
      })
      .Case([&](arith::RemSIOp) { return signed_remainder(w, in[0], in[1]); })
      .Case([&](math::CountLeadingZerosOp) {  // this and the next instruction give -1 for 0
        return w.binary(OpISub, w.constant(type, 31), w.make(GLSLstd450FindUMsb, type, {in[0]}));
      })
      .Case([&](math::CountTrailingZerosOp) {
        return w.make(GLSLstd450UMin, type,
                      {w.make(GLSLstd450FindILsb, type, {in[0]}), w.constant(type, 32)});
      })
      .Case([&](arith::MinimumFOp) { return extreme(w, op, OpFOrdLessThan, in[0], in[1]); })
      .Case([&](arith::MaximumFOp) { return extreme(w, op, OpFOrdGreaterThan, in[0], in[1]); })
      .Case([&](math::CopySignOp) { return copy_sign(w, in[0], in[1]); })
      .Case([&](math::FmaOp) { return fused(w, op, in); })
      .Case([&](ir::RoutineOp routine) { return native_routine(w, routine, in); })
      .Default([&](mlir::Operation*) { return instruction(w, op, type, in); });
}

}  // namespace

Values emit_computation(Writer& writer, mlir::Operation* op, const Values& operands) {
  if (llvm::isa<arith::MulSIExtendedOp, arith::MulUIExtendedOp>(op)) {
    return extended_product(writer, operands[0], operands[1],
                            llvm::isa<arith::MulSIExtendedOp>(op));
  }
  const Value result = op->getNumResults() == 1 ? single_result(writer, op, operands) : Value{};
  if (result.id == 0) ir::throw_no_instruction(op);
  decorate_precision(writer, op, result);
  return {result};
}

}  // namespace cubist::spirv
