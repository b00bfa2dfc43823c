#include "compiler/llvm/cpu/values.hpp"

#include <algorithm>
#include <optional>

#include <llvm/ADT/TypeSwitch.h>
#include <llvm/Analysis/VectorUtils.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/kernel.hpp"
#include "compiler/llvm/lanewise.hpp"

namespace cubist::cpu {
namespace {

namespace arith = mlir::arith;
using llvm::Value;

std::optional<std::uint64_t> constant_of(Lanes lanes) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(lanes.value);
  return lanes.is_uniform() && constant != nullptr ? std::optional(constant->getZExtValue())
                                                   : std::nullopt;
}

/// What is known of an integer result from its operands' forms, before it is computed.
struct Progression {
  std::uint64_t stride;
  unsigned low_zeros;
};
using MaybeProgression = std::optional<Progression>;

/// Division of consecutive lanes that start at a multiple of the plane's size: a multiple of that
/// size as the divisor gives one quotient, and consecutive remainders.
MaybeProgression divide(const Plane& plane, Lanes x, std::optional<std::uint64_t> divisor,
                        bool wants_remainder) {
  const unsigned plane_bits = llvm::Log2_32(plane.size);
  if (x.stride != 1 || x.low_zeros < plane_bits || !divisor || *divisor == 0 ||
      *divisor % plane.size != 0)
    return std::nullopt;
  return wants_remainder ? Progression{1, plane_bits} : Progression{0, 0};
}

MaybeProgression progression_of(const Plane& plane, mlir::Operation* op, llvm::ArrayRef<Lanes> in) {
  const Lanes x = in.front();
  const Lanes y = in.back();
  const auto stride = [](Lanes lanes) { return static_cast<std::uint64_t>(lanes.stride); };
  const std::optional<std::uint64_t> constant = constant_of(y);
  const std::optional<std::uint64_t> power =
      constant && *constant < 64 ? std::optional(std::uint64_t{1} << *constant) : std::nullopt;
  const unsigned fewer_zeros = std::min(x.low_zeros, y.low_zeros);
  return llvm::TypeSwitch<mlir::Operation*, MaybeProgression>(op)
      .Case([&](arith::AddIOp) { return Progression{stride(x) + stride(y), fewer_zeros}; })
      .Case([&](arith::SubIOp) { return Progression{stride(x) - stride(y), fewer_zeros}; })
      .Case([&](arith::MulIOp) -> MaybeProgression {
        if (!constant && (x.stride != 0 || y.stride != 0)) return std::nullopt;
        return Progression{stride(x) * constant.value_or(0), x.low_zeros + y.low_zeros};
      })
      .Case([&](arith::ShLIOp) -> MaybeProgression {
        if (!power) return std::nullopt;
        return Progression{stride(x) * *power, x.low_zeros + llvm::Log2_64(*power)};
      })
      .Case([&](arith::TruncIOp) { return Progression{stride(x), x.low_zeros}; })
      .Case<arith::ExtUIOp, arith::ExtSIOp>([&](auto) -> MaybeProgression {
        const bool cannot_wrap = x.is_uniform() || (divide(plane, x, plane.size, true) &&
                                                    x.value->getType()->getIntegerBitWidth() >= 8);
        return cannot_wrap ? std::optional(Progression{stride(x), x.low_zeros}) : std::nullopt;
      })
      .Case([&](arith::DivUIOp) { return divide(plane, x, constant, false); })
      .Case([&](arith::ShRUIOp) { return divide(plane, x, power, false); })
      .Case([&](arith::RemUIOp) { return divide(plane, x, constant, true); })
      .Case([&](arith::AndIOp) -> MaybeProgression {
        return constant && llvm::isMask_64(*constant) ? divide(plane, x, *constant + 1, true)
                                                      : std::nullopt;
      })
      .Default(MaybeProgression{});
}

/// Whether the result is `x` modulo a power of two that divides the first lane's `x`.
bool keeps_only_zeros(mlir::Operation* op, llvm::ArrayRef<Lanes> in) {
  if (!llvm::isa<arith::RemUIOp, arith::AndIOp>(op)) return false;
  const std::uint64_t modulus =
      constant_of(in[1]).value_or(0) + (llvm::isa<arith::AndIOp>(op) ? 1 : 0);
  return constant_of(in[1]) && llvm::isPowerOf2_64(modulus) &&
         llvm::Log2_64(modulus) <= in[0].low_zeros;
}

bool emit_strided(Plane& plane, mlir::Operation* op, llvm::ArrayRef<Lanes> in) {
  if (op->getNumResults() != 1 || !op->getResult(0).getType().isInteger()) return false;
  const unsigned width = ir::width_of(op->getResult(0));
  if (width == 1 || llvm::any_of(in, [](Lanes lanes) { return lanes.is_varying(); })) return false;
  const MaybeProgression progression = progression_of(plane, op, in);
  if (!progression) return false;
  const auto bases = llvm::map_to_vector(in, [](Lanes lanes) { return lanes.value; });
  // A constant here makes the lane's own number one, and so a shuffle by it a fixed one.
  Value* base = keeps_only_zeros(op, in) ? plane.b.getIntN(width, 0)
                                         : lowering::emit_lanewise(plane.b, op, bases)[0];
  const std::int64_t stride = llvm::SignExtend64(progression->stride, width);
  plane.bind(op->getResult(0), {stride == 0 ? Lanes::Form::uniform : Lanes::Form::strided, base,
                                stride, std::min(progression->low_zeros, width)});
  return true;
}

/// No SIMD unit divides integers, but floats of twice the width do it exactly.
Value* divide_lanes(Plane& plane, mlir::Operation* op, Value* x, Value* divisor) {
  lowering::Builder& b = plane.b;
  // The guard that made the divisor safe may be gone in lanes that a branch has turned off.
  divisor = plane.blend(plane.mask, divisor, llvm::ConstantInt::get(divisor->getType(), 1));
  const unsigned width = x->getType()->getScalarSizeInBits();
  if (width > 32) return lowering::emit_lanewise(b, op, {x, divisor})[0];
  const bool is_signed = llvm::isa<arith::DivSIOp, arith::RemSIOp>(op);
  llvm::Type* real = x->getType()->getWithNewType(width > 16 ? b.getDoubleTy() : b.getFloatTy());
  const auto to_real = [&](Value* value) {
    return is_signed ? b.CreateSIToFP(value, real) : b.CreateUIToFP(value, real);
  };
  Value* ratio = b.CreateFDiv(to_real(x), to_real(divisor));
  Value* quotient =
      is_signed ? b.CreateFPToSI(ratio, x->getType()) : b.CreateFPToUI(ratio, x->getType());
  return llvm::isa<arith::DivSIOp, arith::DivUIOp>(op)
             ? quotient
             : b.CreateSub(x, b.CreateMul(quotient, divisor));
}

Value* is_component(Plane& plane, Lanes index, unsigned which) {
  Value* value = index.is_uniform() ? index.value : plane.spread(index);
  return plane.b.CreateICmpEQ(value, llvm::ConstantInt::get(value->getType(), which));
}

Value* extract_component(Plane& plane, Value* vector, Lanes index) {
  Value* result = llvm::Constant::getNullValue(
      llvm::FixedVectorType::get(vector->getType()->getScalarType(), plane.size));
  for (unsigned k = 0; k < plane.components_in(vector); ++k) {
    Value* is_it = is_component(plane, index, k);
    if (is_it != plane.b.getFalse())
      result = plane.b.CreateSelect(is_it, plane.component(vector, k), result);
  }
  return result;
}

Value* insert_component(Plane& plane, Value* value, Value* vector, Lanes index) {
  lowering::Values components;
  for (unsigned k = 0; k < plane.components_in(vector); ++k) {
    components.push_back(
        plane.b.CreateSelect(is_component(plane, index, k), value, plane.component(vector, k)));
  }
  return llvm::concatenateVectors(plane.b, components);
}

lowering::Values emit_varying(Plane& plane, mlir::Operation* op, llvm::ArrayRef<Lanes> in) {
  const mlir::Type type = op->getResult(0).getType();
  const auto spread = [&](unsigned k) { return plane.spread(in[k]); };
  if (llvm::isa<ir::SplatOp>(op)) return {plane.repeat(spread(0), ir::lanes_of(type))};
  if (llvm::isa<ir::ExtractOp>(op)) return {extract_component(plane, spread(0), in[1])};
  if (llvm::isa<ir::InsertOp>(op)) return {insert_component(plane, spread(0), spread(1), in[2])};
  if (llvm::isa<ir::RepackOp>(op)) {
    return {plane.repack(
        spread(0), lowering::to_llvm(plane.b.getContext(), mlir::getElementTypeOrSelf(type)))};
  }
  if (llvm::isa<arith::SelectOp>(op) && op->getOperand(0).getType().isInteger()) {
    Value* condition =
        in[0].is_uniform() ? in[0].value : plane.repeat(spread(0), ir::lanes_of(type));
    return {plane.b.CreateSelect(condition, spread(1), spread(2))};
  }
  if (llvm::isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op) &&
      !(in[1].is_uniform() && llvm::isa<llvm::Constant>(in[1].value))) {
    return {divide_lanes(plane, op, spread(0), spread(1))};
  }
  return lowering::emit_lanewise(
      plane.b, op, llvm::map_to_vector(in, [&](Lanes lanes) { return plane.spread(lanes); }));
}

}  // namespace

void emit_computation(Plane& plane, mlir::Operation* op) {
  const auto in =
      llvm::map_to_vector(op->getOperands(), [&](mlir::Value operand) { return plane[operand]; });
  if (!in.empty() && emit_strided(plane, op, in)) return;
  const bool is_uniform = llvm::all_of(in, [](Lanes lanes) { return lanes.is_uniform(); });
  const lowering::Values results =
      is_uniform
          ? lowering::emit_computation(
                plane.b, op, llvm::map_to_vector(in, [](Lanes lanes) { return lanes.value; }))
          : emit_varying(plane, op, in);
  for (const auto [result, value] : llvm::zip_equal(op->getResults(), results)) {
    plane.bind(result, is_uniform ? Lanes::uniform(value) : Lanes::varying(value));
  }
}

}  // namespace cubist::cpu
