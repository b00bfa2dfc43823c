#include "compiler/llvm/lanewise.hpp"

#include <cmath>

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/evaluate.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/ir/op_table.hpp"
#include "compiler/ir/predicate.hpp"
#include "trace/record/record.hpp"

namespace cubist::lowering {
namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
namespace Intrinsic = llvm::Intrinsic;  // NOLINT(readability-identifier-naming)
using ir::OpTable;
using llvm::Instruction;
using llvm::Value;
using Operands = llvm::ArrayRef<Value*>;

const Instruction::BinaryOps* binary_instruction(mlir::Operation* op) {
  using enum Instruction::BinaryOps;
  static const auto table = OpTable<Instruction::BinaryOps>()
                                .add<arith::AddIOp>(Add)
                                .add<arith::SubIOp>(Sub)
                                .add<arith::MulIOp>(Mul)
                                .add<arith::DivSIOp>(SDiv)
                                .add<arith::DivUIOp>(UDiv)
                                .add<arith::RemSIOp>(SRem)
                                .add<arith::RemUIOp>(URem)
                                .add<arith::AndIOp>(And)
                                .add<arith::OrIOp>(Or)
                                .add<arith::XOrIOp>(Xor)
                                .add<arith::ShLIOp>(Shl)
                                .add<arith::ShRSIOp>(AShr)
                                .add<arith::ShRUIOp>(LShr)
                                .add<arith::AddFOp>(FAdd)
                                .add<arith::SubFOp>(FSub)
                                .add<arith::MulFOp>(FMul)
                                .add<arith::DivFOp>(FDiv);
  return table.find(op);
}

const Instruction::CastOps* cast_instruction(mlir::Operation* op) {
  using enum Instruction::CastOps;
  static const auto table = OpTable<Instruction::CastOps>()
                                .add<arith::ExtSIOp>(SExt)
                                .add<arith::ExtUIOp>(ZExt)
                                .add<arith::TruncIOp>(Trunc)
                                .add<arith::ExtFOp>(FPExt)
                                .add<arith::TruncFOp>(FPTrunc)
                                .add<arith::SIToFPOp>(SIToFP)
                                .add<arith::UIToFPOp>(UIToFP)
                                .add<arith::BitcastOp>(BitCast);
  return table.find(op);
}

const Intrinsic::ID* intrinsic(mlir::Operation* op) {
  static const auto table = OpTable<Intrinsic::ID>()
                                .add<arith::MinSIOp>(Intrinsic::smin)
                                .add<arith::MaxSIOp>(Intrinsic::smax)
                                .add<arith::MinUIOp>(Intrinsic::umin)
                                .add<arith::MaxUIOp>(Intrinsic::umax)
                                .add<arith::MinimumFOp>(Intrinsic::minimum)
                                .add<arith::MaximumFOp>(Intrinsic::maximum)
                                .add<math::FmaOp>(Intrinsic::fma)
                                .add<math::SqrtOp>(Intrinsic::sqrt)
                                .add<math::AbsFOp>(Intrinsic::fabs)
                                .add<math::CopySignOp>(Intrinsic::copysign)
                                .add<math::FloorOp>(Intrinsic::floor)
                                .add<math::CeilOp>(Intrinsic::ceil)
                                .add<math::TruncOp>(Intrinsic::trunc)
                                .add<math::RoundEvenOp>(Intrinsic::roundeven)
                                .add<math::CtPopOp>(Intrinsic::ctpop);
  return table.find(op);
}

llvm::FastMathFlags flags_of(mlir::Operation* op) {
  llvm::FastMathFlags flags;
  auto relaxed = llvm::dyn_cast<arith::ArithFastMathInterface>(op);
  if (!relaxed || !relaxed.getFastMathFlagsAttr()) return flags;
  using enum arith::FastMathFlags;
  const auto has = [given = relaxed.getFastMathFlagsAttr().getValue()](arith::FastMathFlags flag) {
    return arith::bitEnumContainsAll(given, flag);
  };
  flags.setAllowContract(has(contract));
  flags.setAllowReassoc(has(reassoc));
  flags.setNoNaNs(has(nnan));
  flags.setNoInfs(has(ninf));
  flags.setNoSignedZeros(has(nsz));
  flags.setAllowReciprocal(has(arcp));
  flags.setApproxFunc(has(afn));
  return flags;
}

llvm::CmpInst::Predicate predicate_of(arith::CmpFOp compare) {
  using enum llvm::CmpInst::Predicate;
  static constexpr std::array table{FCMP_FALSE, FCMP_OEQ, FCMP_OGT, FCMP_OGE, FCMP_OLT, FCMP_OLE,
                                    FCMP_ONE,   FCMP_ORD, FCMP_UEQ, FCMP_UGT, FCMP_UGE, FCMP_ULT,
                                    FCMP_ULE,   FCMP_UNE, FCMP_UNO, FCMP_TRUE};
  return table[static_cast<std::size_t>(compare.getPredicate())];
}

Value* saturating_conversion(Builder& b, Value* x, llvm::Type* type, bool is_signed) {
  const unsigned bits = type->getScalarSizeInBits();
  const auto real = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  const auto whole = [&](const llvm::APInt& value) { return llvm::ConstantInt::get(type, value); };
  const double limit = std::ldexp(1.0, static_cast<int>(is_signed ? bits - 1 : bits));
  Value* result = is_signed ? b.CreateFPToSI(x, type) : b.CreateFPToUI(x, type);
  result = b.CreateSelect(
      b.CreateFCmpOGE(x, real(limit)),
      whole(is_signed ? llvm::APInt::getSignedMaxValue(bits) : llvm::APInt::getMaxValue(bits)),
      result);
  Value* zero = llvm::Constant::getNullValue(type);
  if (!is_signed) return b.CreateSelect(b.CreateFCmpOGT(x, real(0)), result, zero);
  result = b.CreateSelect(b.CreateFCmpOLE(x, real(-limit)),
                          whole(llvm::APInt::getSignedMinValue(bits)), result);
  return b.CreateSelect(b.CreateFCmpUNO(x, x), zero, result);
}

llvm::Type* as_halves(llvm::Type* bits, Element element) {
  llvm::LLVMContext& context = bits->getContext();
  return bits->getWithNewType(element == Element::f16 ? llvm::Type::getHalfTy(context)
                                                      : llvm::Type::getBFloatTy(context));
}

Value* native_routine(Builder& b, ir::RoutineOp op, Operands in, llvm::Type* type) {
  const Type from{op.from_element()};
  const Type to{op.to_element()};
  const bool is_signed = to.is_signed_integer();
  const auto on_halves = [&](Instruction::BinaryOps opcode) {
    llvm::Type* halves = as_halves(type, from.element);
    b.getFastMathFlags().setAllowContract((op.getRelaxations() & detail::relax::fuse) != 0);
    return b.CreateBitCast(
        b.CreateBinOp(opcode, b.CreateBitCast(in[0], halves), b.CreateBitCast(in[1], halves)),
        type);
  };
  switch (op.opcode()) {
    case trace::Op::add: return on_halves(Instruction::FAdd);
    case trace::Op::sub: return on_halves(Instruction::FSub);
    case trace::Op::mul: return on_halves(Instruction::FMul);
    case trace::Op::add_sat:
      return b.CreateBinaryIntrinsic(is_signed ? Intrinsic::sadd_sat : Intrinsic::uadd_sat, in[0],
                                     in[1]);
    case trace::Op::sub_sat:
      return b.CreateBinaryIntrinsic(is_signed ? Intrinsic::ssub_sat : Intrinsic::usub_sat, in[0],
                                     in[1]);
    case trace::Op::fmin: return b.CreateBinaryIntrinsic(Intrinsic::minimumnum, in[0], in[1]);
    case trace::Op::fmax: return b.CreateBinaryIntrinsic(Intrinsic::maximumnum, in[0], in[1]);
    case trace::Op::reverse_bits: return b.CreateUnaryIntrinsic(Intrinsic::bitreverse, in[0]);
    case trace::Op::cast: break;
    default: return nullptr;
  }
  if (to.is_integer()) return saturating_conversion(b, in[0], type, is_signed);
  if (from.element == Element::f16)
    return b.CreateFPExt(b.CreateBitCast(in[0], as_halves(type, from.element)), type);
  if (to.bytes() != 2) return nullptr;
  return b.CreateBitCast(b.CreateFPTrunc(in[0], as_halves(type, to.element)), type);
}

Values extended_product(Builder& b, Operands in, bool is_signed) {
  llvm::Type* type = in[0]->getType();
  llvm::Type* wide = type->getWithNewBitWidth(2 * type->getScalarSizeInBits());
  Value* product =
      b.CreateMul(b.CreateIntCast(in[0], wide, is_signed), b.CreateIntCast(in[1], wide, is_signed));
  return {b.CreateMul(in[0], in[1]),
          b.CreateTrunc(b.CreateLShr(product, type->getScalarSizeInBits()), type)};
}

Value* single_result(Builder& b, mlir::Operation* op, Operands in) {
  llvm::Type* type = in.back()->getType()->getWithNewType(
      to_llvm(b.getContext(), mlir::getElementTypeOrSelf(op->getResult(0))));
  if (const auto* opcode = binary_instruction(op)) return b.CreateBinOp(*opcode, in[0], in[1]);
  if (const auto* opcode = cast_instruction(op)) return b.CreateCast(*opcode, in[0], type);
  if (const auto* id = intrinsic(op)) return b.CreateIntrinsic(*id, {type}, in);
  return llvm::TypeSwitch<mlir::Operation*, Value*>(op)
      .Case([&](arith::NegFOp) { return b.CreateFNeg(in[0]); })
      .Case([&](arith::SelectOp) { return b.CreateSelect(in[0], in[1], in[2]); })
      .Case([&](arith::CmpIOp compare) {
        return b.CreateICmp(ir::to_llvm(compare.getPredicate()), in[0], in[1]);
      })
      .Case(
          [&](arith::CmpFOp compare) { return b.CreateFCmp(predicate_of(compare), in[0], in[1]); })
      .Case([&](math::CountLeadingZerosOp) {
        return b.CreateBinaryIntrinsic(Intrinsic::ctlz, in[0], b.getFalse());
      })
      .Case([&](math::CountTrailingZerosOp) {
        return b.CreateBinaryIntrinsic(Intrinsic::cttz, in[0], b.getFalse());
      })
      .Case([&](ir::RoutineOp routine) { return native_routine(b, routine, in, type); })
      .Default(static_cast<Value*>(nullptr));
}

unsigned lanes_in(Value* vector) {
  return llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
}

Value* is_lane(Builder& b, Value* index, unsigned lane) {
  return b.CreateICmpEQ(index, llvm::ConstantInt::get(index->getType(), lane));
}

// Selects keep the vector in registers, where an index into it would send it through memory.
Value* extract_lane(Builder& builder, Value* vector, Value* index) {
  Value* result = llvm::Constant::getNullValue(vector->getType()->getScalarType());
  for (unsigned lane = 0; lane < lanes_in(vector); ++lane) {
    Value* is_it = is_lane(builder, index, lane);
    if (is_it == builder.getTrue()) return builder.CreateExtractElement(vector, lane);
    if (is_it != builder.getFalse())
      result = builder.CreateSelect(is_it, builder.CreateExtractElement(vector, lane), result);
  }
  return result;
}

Value* insert_lane(Builder& builder, Value* value, Value* vector, Value* index) {
  Value* result = vector;
  for (unsigned lane = 0; lane < lanes_in(vector); ++lane) {
    Value* is_it = is_lane(builder, index, lane);
    if (is_it == builder.getTrue()) return builder.CreateInsertElement(vector, value, lane);
    if (is_it == builder.getFalse()) continue;
    result = builder.CreateInsertElement(
        result, builder.CreateSelect(is_it, value, builder.CreateExtractElement(vector, lane)),
        lane);
  }
  return result;
}

}  // namespace

llvm::Type* to_llvm(llvm::LLVMContext& context, mlir::Type type) {
  if (const auto vector = llvm::dyn_cast<mlir::VectorType>(type)) {
    return llvm::FixedVectorType::get(to_llvm(context, vector.getElementType()),
                                      vector.getNumElements());
  }
  if (type.isF32()) return llvm::Type::getFloatTy(context);
  if (type.isF64()) return llvm::Type::getDoubleTy(context);
  return llvm::Type::getIntNTy(context, type.getIntOrFloatBitWidth());
}

llvm::Constant* to_llvm(llvm::LLVMContext& context, mlir::TypedAttr constant) {
  llvm::Type* type = to_llvm(context, constant.getType());
  llvm::Type* word = llvm::Type::getIntNTy(context, type->getScalarSizeInBits());
  const auto lanes = llvm::map_to_vector(ir::bits_of(constant), [&](ir::Bits bits) {
    return llvm::ConstantExpr::getBitCast(llvm::ConstantInt::get(word, bits),
                                          type->getScalarType());
  });
  return type->isVectorTy() ? llvm::ConstantVector::get(lanes) : lanes[0];
}

Values emit_lanewise(Builder& builder, mlir::Operation* op, Operands operands) {
  if (llvm::isa<arith::MulSIExtendedOp, arith::MulUIExtendedOp>(op)) {
    return extended_product(builder, operands, llvm::isa<arith::MulSIExtendedOp>(op));
  }
  const Builder::FastMathFlagGuard guard(builder);
  builder.setFastMathFlags(flags_of(op));
  Value* result = op->getNumResults() == 1 && !operands.empty()
                      ? single_result(builder, op, operands)
                      : nullptr;
  if (result == nullptr) ir::throw_no_instruction(op);
  return {result};
}

Values emit_computation(Builder& builder, mlir::Operation* op, Operands operands) {
  return llvm::TypeSwitch<mlir::Operation*, Values>(op)
      .Case([&](arith::ConstantOp constant) {
        return Values{to_llvm(builder.getContext(), constant.getValue())};
      })
      .Case([&](ir::SplatOp splat) {
        return Values{builder.CreateVectorSplat(ir::lanes_of(splat.getType()), operands[0])};
      })
      .Case([&](ir::ExtractOp) { return Values{extract_lane(builder, operands[0], operands[1])}; })
      .Case([&](ir::InsertOp) {
        return Values{insert_lane(builder, operands[0], operands[1], operands[2])};
      })
      .Case([&](ir::RepackOp repack) {
        return Values{
            builder.CreateBitCast(operands[0], to_llvm(builder.getContext(), repack.getType()))};
      })
      .Default([&](mlir::Operation*) { return emit_lanewise(builder, op, operands); });
}

Value* combine(Builder& builder, ir::Combiner kind, Value* a, Value* b) {
  const bool is_float = a->getType()->isFPOrFPVectorTy();
  const auto call = [&](Intrinsic::ID id) { return builder.CreateBinaryIntrinsic(id, a, b); };
  switch (kind) {
    case ir::Combiner::add: return is_float ? builder.CreateFAdd(a, b) : builder.CreateAdd(a, b);
    case ir::Combiner::mul: return is_float ? builder.CreateFMul(a, b) : builder.CreateMul(a, b);
    case ir::Combiner::minimum: return call(is_float ? Intrinsic::minimum : Intrinsic::smin);
    case ir::Combiner::maximum: return call(is_float ? Intrinsic::maximum : Intrinsic::smax);
    case ir::Combiner::umin: return call(Intrinsic::umin);
    case ir::Combiner::umax: return call(Intrinsic::umax);
    case ir::Combiner::bit_and: return builder.CreateAnd(a, b);
    case ir::Combiner::bit_or: return builder.CreateOr(a, b);
    case ir::Combiner::bit_xor: return builder.CreateXor(a, b);
    case ir::Combiner::exchange:
    case ir::Combiner::store: return b;
    case ir::Combiner::load: return a;
  }
  return nullptr;
}

llvm::Constant* identity_of(Builder& builder, ir::Combiner kind, mlir::Type type) {
  return to_llvm(builder.getContext(), ir::constant_of(type, ir::identity_of(kind, type)));
}

llvm::Constant* empty_scan(Builder& builder, ir::ScanOp scan) {
  llvm::Constant* identity = identity_of(builder, scan.getKind(), scan.getType());
  return scan.getKind() == ir::Combiner::add ? llvm::Constant::getNullValue(identity->getType())
                                             : identity;
}

Value* from_word(Builder& builder, Value* word, llvm::Type* type) {
  return builder.CreateBitCast(
      builder.CreateTrunc(word, builder.getIntNTy(type->getScalarSizeInBits())), type);
}

}  // namespace cubist::lowering
