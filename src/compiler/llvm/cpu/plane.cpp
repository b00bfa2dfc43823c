#include "compiler/llvm/cpu/plane.hpp"

namespace cubist::cpu {
namespace {

using llvm::Value;

unsigned length_of(Value* vector) {
  return llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
}

}  // namespace

Lanes Lanes::uniform(Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value);
  return {Form::uniform, value, 0, constant != nullptr ? constant->getValue().countr_zero() : 0};
}

Value* Plane::spread(Lanes lanes) {
  if (lanes.is_varying()) return lanes.value;
  if (lanes.value->getType()->isVectorTy()) {
    return shuffle(lanes.value, length_of(lanes.value) * size,
                   [&](unsigned k) { return k / size; });
  }
  Value* splat = b.CreateVectorSplat(size, lanes.value);
  return lanes.is_uniform() ? splat
                            : b.CreateAdd(splat, ramp(lanes.value->getType(), lanes.stride));
}

Value* Plane::first(Lanes lanes) {
  if (lanes.is_uniform()) return lanes.value;
  Value* varying = spread(lanes);
  Value* lane = mask != nullptr
                    ? b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, bits(mask), b.getTrue())
                    : b.getInt32(0);
  const unsigned components = components_in(varying);
  if (components == 1) return b.CreateExtractElement(varying, lane);
  Value* result = llvm::PoisonValue::get(
      llvm::FixedVectorType::get(varying->getType()->getScalarType(), components));
  for (unsigned k = 0; k < components; ++k) {
    result = b.CreateInsertElement(result, b.CreateExtractElement(component(varying, k), lane), k);
  }
  return result;
}

llvm::Constant* Plane::ramp(llvm::Type* lane_type, std::int64_t step) const {
  llvm::SmallVector<llvm::Constant*> lanes;
  for (std::uint64_t k = 0; k < size; ++k) {
    lanes.push_back(
        llvm::ConstantInt::get(lane_type, llvm::APInt(64, k * static_cast<std::uint64_t>(step))
                                              .trunc(lane_type->getIntegerBitWidth())));
  }
  return llvm::ConstantVector::get(lanes);
}

Value* Plane::shuffle(Value* from, unsigned length, llvm::function_ref<unsigned(unsigned)> source) {
  llvm::SmallVector<int, 64> sources;
  for (unsigned k = 0; k < length; ++k) sources.push_back(static_cast<int>(source(k)));
  if (llvm::ShuffleVectorInst::isIdentityMask(sources, static_cast<int>(length_of(from))))
    return from;
  return b.CreateShuffleVector(from, sources);
}

unsigned Plane::components_in(Value* varying) const { return length_of(varying) / size; }

Value* Plane::component(Value* varying, unsigned which) {
  return shuffle(varying, size, [&](unsigned lane) { return (which * size) + lane; });
}

Value* Plane::repeat(Value* varying, unsigned components) {
  return shuffle(varying, size * components, [&](unsigned k) { return k % size; });
}

Value* Plane::interleave(Value* varying) {
  const unsigned components = components_in(varying);
  return shuffle(varying, length_of(varying),
                 [&](unsigned k) { return (k % components * size) + (k / components); });
}

Value* Plane::deinterleave(Value* in_memory_order) {
  const unsigned components = components_in(in_memory_order);
  return shuffle(in_memory_order, length_of(in_memory_order),
                 [&](unsigned k) { return (k % size * components) + (k / size); });
}

Value* Plane::repack(Value* varying, llvm::Type* component_type) {
  const unsigned length =
      varying->getType()->getPrimitiveSizeInBits() / component_type->getPrimitiveSizeInBits();
  llvm::Type* type = llvm::FixedVectorType::get(component_type, length);
  if (length == length_of(varying)) return b.CreateBitCast(varying, type);
  return deinterleave(b.CreateBitCast(interleave(varying), type));
}

// An inactive lane may hold poison, which a select, unlike an `and`, does not let through.
Mask Plane::where(Value* condition) {
  return mask != nullptr ? b.CreateLogicalAnd(mask, condition) : condition;
}

Value* Plane::blend(Mask which, Value* yes, Value* no) {
  return which != nullptr ? b.CreateSelect(repeat(which, components_in(yes)), yes, no) : yes;
}

Value* Plane::bits(Mask which) {
  return which != nullptr ? b.CreateBitCast(which, b.getIntNTy(size))
                          : b.getInt(llvm::APInt::getAllOnes(size));
}

Value* Plane::any(Mask which) { return b.CreateIsNotNull(bits(which)); }

Value* Plane::all(Mask which) { return b.CreateICmpEQ(bits(which), bits(nullptr)); }

lowering::Values Plane::for_each_lane(
    Mask which, const lowering::Values& initial,
    llvm::function_ref<lowering::Values(Value* lane, const lowering::Values&)> body) {
  lowering::Values start = initial;
  start.push_back(b.CreateZExt(bits(which), b.getInt64Ty()));
  lowering::Values results = lowering::repeat(
      b, start,
      [&](const lowering::Values& state) {
        return lowering::Test{b.CreateIsNotNull(state.back()), state};
      },
      [&](const lowering::Values& state) {
        Value* left = state.back();
        lowering::Values next =
            body(b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left, b.getTrue()),
                 lowering::Values(llvm::drop_end(state)));
        next.push_back(b.CreateAnd(left, b.CreateSub(left, b.getInt64(1))));
        return next;
      },
      lowering::Unrolling::forbidden);
  results.pop_back();
  return results;
}

}  // namespace cubist::cpu
