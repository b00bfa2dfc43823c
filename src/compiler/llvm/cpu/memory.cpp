#include "compiler/llvm/cpu/memory.hpp"

#include <llvm/Support/SaveAndRestore.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/llvm/cpu/passes/arrange.hpp"
#include "compiler/llvm/lanewise.hpp"
#include "compiler/llvm/memory.hpp"

namespace cubist::cpu {
namespace {

using llvm::Value;
using lowering::Odds;
using lowering::Values;

constexpr std::uint64_t vector_alignment = 64;
constexpr std::uint64_t max_prefetched_bytes = 8 * cache_line_bytes;
/// A thread's stack is small, but only an array on it can be split into registers.
constexpr std::uint64_t max_stack_array_bytes = 16 << 10;
/// Up to this many components apart, lanes are accessed as one masked run.
constexpr unsigned max_run_spacing = 4;
/// From here on a lane's element is wide enough to be worth an access of its own.
constexpr std::uint64_t wide_element_bytes = 32;

/// An index made from positions is often consecutive though no rule shows it, as when it is
/// clamped at an edge. One that was loaded seldom is.
bool may_be_consecutive(const Plane& plane, mlir::Value index, int depth = 6) {
  mlir::Operation* op = index.getDefiningOp();
  if (op == nullptr || depth == 0 || !plane[index].is_varying()) return true;
  if (auto load = llvm::dyn_cast<ir::LoadOp>(op))
    return ir::space_of(load.getMemory()) == ir::Space::local;
  return llvm::all_of(op->getOperands(), [&](mlir::Value operand) {
    return mlir::getElementTypeOrSelf(operand).isInteger() &&
           may_be_consecutive(plane, operand, depth - 1);
  });
}

/// An index as a sum, in its own wrapping arithmetic.
struct Displaced {
  Value* rest;
  std::int64_t constant = 0;
};

Displaced take_constant(lowering::Builder& b, Value* index, int depth = 4) {
  auto* op = llvm::dyn_cast<llvm::BinaryOperator>(index);
  if (op == nullptr || depth == 0) return {index};
  const bool adds = op->getOpcode() == llvm::Instruction::Add;
  const auto* number = llvm::dyn_cast<llvm::ConstantInt>(op->getOperand(1));
  if (!adds && (number == nullptr || op->getOpcode() != llvm::Instruction::Sub)) return {index};
  const Displaced x = take_constant(b, op->getOperand(0), depth - 1);
  if (number != nullptr) return {x.rest, x.constant + (number->getSExtValue() * (adds ? 1 : -1))};
  const Displaced y = take_constant(b, op->getOperand(1), depth - 1);
  if (x.constant == 0 && y.constant == 0) return {index};
  return {b.CreateAdd(x.rest, y.rest), x.constant + y.constant};
}

/// Puts an index's constant term into the address, so that neighbouring accesses share a register.
/// LLVM cannot, since a 32-bit sum might wrap. One that is in range, and so below 2^31 bytes, has
/// not.
Value* scalar_address(lowering::Builder& b, Value* base, mlir::Type element, Value* index) {
  constexpr std::int64_t max_displacement = 1 << 24;
  const Displaced parts =
      index->getType()->isIntegerTy(32) ? take_constant(b, index) : Displaced{index};
  const std::int64_t least = ir::bytes_of(element) > 1 ? -max_displacement : 0;
  if (parts.constant < least || parts.constant > max_displacement)
    return lowering::address_of(b, base, element, index);
  return lowering::address_of(b, lowering::address_of(b, base, element, parts.rest), element,
                              b.getInt64(parts.constant));
}

}  // namespace

Memory::Memory(Plane& plane, ir::Kernel kernel, Value* scratch, bool masks_are_free)
    : plane_(plane),
      b_(plane.b),
      scratch_(scratch),
      masks_are_free_(masks_are_free),
      plane_count_(llvm::divideCeil(ir::units_of(kernel), plane.size)),
      scratch_bytes_(llvm::alignTo(ir::shared_bytes_of(kernel), vector_alignment)),
      alias_root_(llvm::MDBuilder(b_.getContext()).createTBAARoot("memories")) {}

bool Memory::emit(mlir::Operation* op) {
  if (auto shared = llvm::dyn_cast<ir::SharedOp>(op)) {
    plane_.bind(shared, Lanes::uniform(b_.CreatePtrAdd(
                            scratch_, b_.getInt64(shared.getOffset().value_or(0)))));
  } else if (auto table = llvm::dyn_cast<ir::TableOp>(op)) {
    plane_.bind(table, Lanes::uniform(lowering::emit_table(b_, table, 0)));
  } else if (auto local = llvm::dyn_cast<ir::LocalOp>(op)) {
    declare_local(local);
  } else if (auto prefetch = llvm::dyn_cast<ir::PrefetchOp>(op)) {
    emit_prefetch(prefetch);
  } else if (llvm::isa<ir::LoadOp>(op)) {
    emit_access(op, nullptr);
  } else if (auto store = llvm::dyn_cast<ir::StoreOp>(op)) {
    emit_access(op, store.getValue());
  } else if (llvm::isa<ir::AtomicOp, ir::CompareExchangeOp>(op)) {
    emit_atomic(op);
  } else if (auto length = llvm::dyn_cast<ir::LengthOp>(op)) {
    plane_.bind(length, Lanes::uniform(
                            b_.CreateTrunc(lengths_.at(length.getMemory()),
                                           lowering::to_llvm(b_.getContext(), length.getType()))));
  } else if (auto fence = llvm::dyn_cast<ir::FenceOp>(op)) {
    // One thread runs the whole cube, so its accesses are already ordered.
    if (fence.getScope() == ir::SyncScope::device)
      b_.CreateFence(lowering::to_llvm(fence.getOrder()));
  } else {
    return false;
  }
  return true;
}

void Memory::declare_local(ir::LocalOp local) {
  std::uint64_t bytes = llvm::alignTo(
      local.getCount() * ir::bytes_of(local.getElement()) * plane_.size, vector_alignment);
  if (plane_count_ > 1 && !local->getParentOfType<ir::EachPlaneOp>()) {
    bytes_per_plane_[local] = bytes;
    bytes *= plane_count_;
  }
  Value* base = nullptr;
  if (bytes <= max_stack_array_bytes && !bytes_per_plane_.contains(local)) {
    base = lowering::allocate_on_stack(b_, bytes, llvm::Align(vector_alignment));
  } else {
    base = b_.CreatePtrAdd(scratch_, b_.getInt64(scratch_bytes_));
    scratch_bytes_ += bytes;
  }
  // Lanes that are inactive here cannot be inside the array's scope, so no mask is needed.
  if (!local.getUnzeroed())
    tag(b_.CreateMemSet(base, b_.getInt8(0), bytes, llvm::Align(vector_alignment)), local);
  plane_.bind(local, Lanes::uniform(base));
}

Value* Memory::base_of(mlir::Value memory) {
  Value* base = plane_[memory].value;
  const std::uint64_t bytes = bytes_per_plane_.lookup(memory);
  return bytes == 0
             ? base
             : b_.CreateGEP(llvm::ArrayType::get(b_.getInt8Ty(), bytes), base, plane_number_);
}

/// Tells LLVM which accesses cannot overlap, by giving each memory its own TBAA type.
Value* Memory::tag(llvm::Instruction* instruction, mlir::Value memory) {
  llvm::MDNode*& node = alias_tags_[memory];
  if (node == nullptr) {
    std::string name = ir::stringifySpace(ir::space_of(memory)).str();
    if (const auto buffer = llvm::dyn_cast<mlir::BlockArgument>(memory))
      name += std::to_string(ir::alias_group_of(buffer));
    if (ir::space_of(memory) == ir::Space::local) name += std::to_string(alias_tags_.size());
    llvm::MDBuilder metadata(b_.getContext());
    llvm::MDNode* type = metadata.createTBAAScalarTypeNode(name, alias_root_);
    node = metadata.createTBAAStructTagNode(type, type, 0);
  }
  instruction->setMetadata(llvm::LLVMContext::MD_tbaa, node);
  return instruction;
}

llvm::FixedVectorType* Memory::varying_type(mlir::Type element) {
  return llvm::FixedVectorType::get(
      lowering::to_llvm(b_.getContext(), mlir::getElementTypeOrSelf(element)),
      ir::lanes_of(element) * plane_.size);
}

/// The mask that `access` gets may have no active lane.
Values Memory::under_guard(mlir::Value guard, llvm::function_ref<Values(Mask)> access) {
  const Lanes allowed = plane_[guard];
  if (!allowed.is_uniform()) return access(plane_.where(allowed.value));
  return lowering::choose(
      b_, allowed.value, [&] { return access(plane_.mask); }, nullptr, Odds::likely);
}

void Memory::emit_prefetch(ir::PrefetchOp op) {
  const Lanes index = plane_[op.getIndex()];
  if (index.stride != 1 && !index.is_uniform()) return;
  Value* first = lowering::address_of(b_, base_of(op.getMemory()), op.getElement(), index.value);
  if (op->hasAttr(streamed_attribute))
    first = b_.CreateSelect(is_streamed(op.getMemory(), op.getElement()), scratch_, first);
  const std::uint64_t bytes = std::min(
      ir::bytes_of(op.getElement()) * (index.is_uniform() ? 1 : plane_.size), max_prefetched_bytes);
  constexpr int for_reading = 0;
  constexpr int second_level = 2;
  constexpr int as_data = 1;
  for (std::uint64_t offset = 0; offset < bytes; offset += cache_line_bytes) {
    b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {b_.getPtrTy()},
                       {b_.CreatePtrAdd(first, b_.getInt64(offset)), b_.getInt32(for_reading),
                        b_.getInt32(second_level), b_.getInt32(as_data)});
  }
}

void Memory::emit_access(mlir::Operation* op, mlir::Value stored) {
  const mlir::Value memory = op->getOperand(0);
  const mlir::Value index = op->getOperand(1);
  const mlir::Value guard = llvm::cast<ir::Access>(op).getGuard();
  const bool is_local = ir::space_of(memory) == ir::Space::local;
  const bool is_one_element = !is_local && plane_[index].is_uniform();
  const Values loaded = under_guard(guard, [&](Mask mask) {
    Access access{memory, base_of(memory), stored ? stored.getType() : op->getResult(0).getType(),
                  mask,   nullptr,         op->hasAttr(streamed_attribute)};
    if (is_one_element) return access_one_element(access, plane_[index].value, stored);
    if (stored) access.stored = plane_.spread(plane_[stored]);
    return is_local ? access_local(access, plane_[index]) : access_lanes(access, index);
  });
  if (stored) return;
  const bool is_uniform = is_one_element && plane_[guard].is_uniform();
  plane_.bind(op->getResult(0), is_uniform ? Lanes::uniform(loaded[0]) : Lanes::varying(loaded[0]));
}

Values Memory::access_one_element(Access access, Value* index, mlir::Value stored) {
  const bool guard_varies = access.mask != plane_.mask;
  Value* address = scalar_address(b_, access.base, access.element, index);
  const llvm::Align alignment = lowering::alignment_of(access.memory, access.element);
  return lowering::choose(
      b_, guard_varies ? plane_.any(access.mask) : b_.getTrue(), [&]() -> Values {
        if (stored) {
          const llvm::SaveAndRestore narrowed(plane_.mask, access.mask);
          tag(b_.CreateAlignedStore(plane_.first(plane_[stored]), address, alignment),
              access.memory);
          return {};
        }
        Value* value = tag(b_.CreateAlignedLoad(lowering::to_llvm(b_.getContext(), access.element),
                                                address, alignment),
                           access.memory);
        if (!guard_varies) return {value};
        return {plane_.blend(access.mask, plane_.spread(Lanes::uniform(value)),
                             llvm::Constant::getNullValue(varying_type(access.element)))};
      });
}

Values Memory::access_local(const Access& access, Lanes index) {
  llvm::FixedVectorType* type = varying_type(access.element);
  if (!index.is_uniform()) {
    const unsigned components = ir::lanes_of(access.element);
    Value* indices = plane_.repeat(plane_.spread(index), components);
    Value* offsets = b_.CreateAdd(
        b_.CreateMul(indices, llvm::ConstantInt::get(indices->getType(), type->getNumElements())),
        b_.CreateStepVector(indices->getType()));
    return gather_or_scatter(access, b_.CreateGEP(type->getElementType(), access.base, offsets),
                             type->getElementType());
  }
  const std::uint64_t bytes = ir::bytes_of(access.element) * plane_.size;
  Value* address =
      b_.CreateGEP(llvm::ArrayType::get(b_.getInt8Ty(), bytes), access.base, index.value);
  const llvm::Align alignment(std::min(bytes, vector_alignment));
  const bool guard_varies = access.mask != plane_.mask;
  return lowering::choose(
      b_, guard_varies ? plane_.any(access.mask) : b_.getTrue(), [&]() -> Values {
        Value* before = tag(b_.CreateAlignedLoad(type, address, alignment), access.memory);
        if (access.stored == nullptr) {
          return {guard_varies
                      ? plane_.blend(access.mask, before, llvm::Constant::getNullValue(type))
                      : before};
        }
        // Unlike a masked store, this lets LLVM keep the array in registers.
        tag(b_.CreateAlignedStore(plane_.blend(access.mask, access.stored, before), address,
                                  alignment),
            access.memory);
        return {};
      });
}

Values Memory::access_lanes(const Access& access, mlir::Value index) {
  const Lanes lanes = plane_[index];
  const unsigned components = ir::lanes_of(access.element);
  if (lanes.stride == 1 || (lanes.stride > 1 && lanes.stride <= max_run_spacing / components)) {
    return access_run(access, lanes.value, static_cast<unsigned>(lanes.stride));
  }
  Value* indices = plane_.spread(lanes);
  if (!lanes.is_varying() || !may_be_consecutive(plane_, index))
    return access_scattered(access, indices);
  Value* first = b_.CreateFreeze(b_.CreateExtractElement(indices, std::uint64_t{0}));
  Value* strays = b_.CreateICmpNE(indices, plane_.spread({Lanes::Form::strided, first, 1}));
  if (access.mask != nullptr) strays = b_.CreateLogicalAnd(access.mask, strays);
  return lowering::choose(
      b_, plane_.any(strays), [&] { return access_scattered(access, indices); },
      [&] { return access_run(access, first, 1); });
}

/// Lanes at a small fixed distance. `first` may have wrapped below 0 where its lane is inactive;
/// read as signed, it still puts the active lanes in their places.
Values Memory::access_run(const Access& access, Value* first, unsigned stride) {
  const unsigned components = ir::lanes_of(access.element);
  const unsigned spacing = stride * components;
  const unsigned length = spacing * plane_.size;
  Value* address = scalar_address(b_, access.base, access.element, first);
  const llvm::Align alignment = lowering::alignment_of(access.memory, access.element);
  auto* type = llvm::FixedVectorType::get(varying_type(access.element)->getElementType(), length);
  Value* stored = nullptr;
  if (access.stored != nullptr) {
    stored = plane_.shuffle(access.stored, length, [&](unsigned k) {
      return (k % components * plane_.size) + (k / spacing);
    });
  }

  const auto whole = [&]() -> Values {
    if (stored == nullptr)
      return {tag(b_.CreateAlignedLoad(type, address, alignment), access.memory)};
    tag(b_.CreateAlignedStore(stored, address, alignment), access.memory);
    return {};
  };
  const auto masked = [&]() -> Values {
    auto* lanes_type = llvm::FixedVectorType::get(b_.getInt1Ty(), plane_.size);
    const auto wanted = llvm::map_to_vector(llvm::seq(length), [&](unsigned k) {
      return static_cast<int>(k % spacing < components ? k / spacing : plane_.size);
    });
    Value* mask = b_.CreateShuffleVector(
        access.mask != nullptr ? access.mask : llvm::Constant::getAllOnesValue(lanes_type),
        llvm::Constant::getNullValue(lanes_type), wanted);
    if (stored == nullptr) {
      return {tag(
          b_.CreateMaskedLoad(type, address, alignment, mask, llvm::Constant::getNullValue(type)),
          access.memory)};
    }
    tag(b_.CreateMaskedStore(stored, address, alignment, mask), access.memory);
    return {};
  };
  const bool always_masks =
      stride > 1 || (access.mask != nullptr && masks_are_free_ && components == 1);
  const auto cached = [&] {
    return always_masks
               ? masked()
               : lowering::choose(b_, plane_.all(access.mask), whole, masked, Odds::likely);
  };
  if (access.may_stream && stride == 1) return stream_run(access, address, stored, cached);
  Values run = cached();
  if (stored != nullptr) return run;
  return {plane_.shuffle(run[0], components * plane_.size, [&](unsigned k) {
    return (k % plane_.size * spacing) + (k / plane_.size);
  })};
}

Values Memory::access_scattered(const Access& access, Value* indices) {
  const std::uint64_t bytes = ir::bytes_of(access.element);
  if (bytes >= wide_element_bytes) return access_lane_by_lane(access, indices);
  // Processors gather only words, so narrow components travel packed into one where they can.
  llvm::Type* component = varying_type(access.element)->getElementType();
  llvm::Type* word = component->getScalarSizeInBits() >= 32
                         ? component
                         : b_.getIntNTy(std::min<std::uint64_t>(bytes * 8, 32));
  const unsigned words = bytes * 8 / word->getScalarSizeInBits();
  Value* addresses =
      lowering::address_of(b_, access.base, access.element, plane_.repeat(indices, words));
  if (words > 1) {
    auto* steps = llvm::FixedVectorType::get(b_.getInt32Ty(), words);
    addresses =
        b_.CreateGEP(word, addresses, plane_.spread(Lanes::uniform(b_.CreateStepVector(steps))));
  }
  Access packed = access;
  if (access.stored != nullptr) packed.stored = plane_.repack(access.stored, word);
  Values loaded = gather_or_scatter(packed, addresses, word);
  if (access.stored != nullptr) return loaded;
  return {plane_.repack(loaded[0], component)};
}

Values Memory::gather_or_scatter(const Access& access, Value* addresses, llvm::Type* word) {
  llvm::Type* type = addresses->getType()->getWithNewType(word);
  const unsigned word_bytes = word->getScalarSizeInBits() / 8;
  const llvm::Align alignment =
      std::min(lowering::alignment_of(access.memory, access.element), llvm::Align(word_bytes));
  Value* mask = access.mask != nullptr ? plane_.repeat(access.mask, plane_.components_in(addresses))
                                       : nullptr;
  if (access.stored != nullptr) {
    tag(b_.CreateMaskedScatter(access.stored, addresses, alignment, mask), access.memory);
    return {};
  }
  Value* zeros = llvm::Constant::getNullValue(type);
  if (mask != nullptr && word_bytes < 4) {
    // These become scalar loads. Pointing inactive lanes at a zero spares each its branch.
    Value* zero = b_.CreateGlobalString(llvm::StringRef("\0\0\0", 3));
    addresses = b_.CreateSelect(
        mask, addresses,
        b_.CreateVectorSplat(llvm::cast<llvm::VectorType>(type)->getElementCount(), zero));
    return {tag(b_.CreateMaskedGather(type, addresses, llvm::Align(1)), access.memory)};
  }
  return {tag(b_.CreateMaskedGather(type, addresses, alignment, mask, zeros), access.memory)};
}

Values Memory::access_lane_by_lane(const Access& access, Value* indices) {
  llvm::FixedVectorType* type = varying_type(access.element);
  llvm::Type* element = lowering::to_llvm(b_.getContext(), access.element);
  const llvm::Align alignment = lowering::alignment_of(access.memory, access.element);
  const llvm::Align staged(wide_element_bytes);
  Value* staging =
      lowering::allocate_on_stack(b_, ir::bytes_of(access.element) * plane_.size, staged);
  b_.CreateAlignedStore(access.stored != nullptr ? plane_.interleave(access.stored)
                                                 : llvm::Constant::getNullValue(type),
                        staging, staged);
  plane_.for_each_lane(access.mask, {}, [&](Value* lane, const Values&) -> Values {
    Value* address = lowering::address_of(b_, access.base, access.element,
                                          b_.CreateExtractElement(indices, lane));
    Value* slot = lowering::address_of(b_, staging, access.element, lane);
    if (access.stored != nullptr) {
      tag(b_.CreateAlignedStore(b_.CreateAlignedLoad(element, slot, staged), address, alignment),
          access.memory);
    } else {
      b_.CreateAlignedStore(tag(b_.CreateAlignedLoad(element, address, alignment), access.memory),
                            slot, staged);
    }
    return {};
  });
  if (access.stored != nullptr) return {};
  return {plane_.deinterleave(b_.CreateAlignedLoad(type, staging, staged))};
}

}  // namespace cubist::cpu
