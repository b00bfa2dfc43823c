#include "compiler/shader/spirv/memory.hpp"

#include <algorithm>
#include <array>

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/Matchers.h>

#include "compiler/shader/passes.hpp"

namespace cubist::spirv {
namespace {

using enum spv::Op;
using spv::Capability;
using spv::Decoration;
using spv::StorageClass;
using Access = spv::MemoryAccessMask;
using Semantics = spv::MemorySemanticsMask;

/// All work is on one queue, so its family stands for the device.
spv::Scope to_spirv(ir::SyncScope scope) {
  return scope == ir::SyncScope::cube ? spv::Scope::Workgroup : spv::Scope::QueueFamily;
}

Semantics to_spirv(ir::Order order) {
  if (order == ir::Order::acquire) return Semantics::Acquire | Semantics::MakeVisible;
  if (order == ir::Order::release) return Semantics::Release | Semantics::MakeAvailable;
  return Semantics::AcquireRelease | Semantics::MakeAvailable | Semantics::MakeVisible;
}

spv::Op update_of(ir::Combiner kind) {
  switch (kind) {
    case ir::Combiner::add: return OpAtomicIAdd;
    case ir::Combiner::minimum: return OpAtomicSMin;
    case ir::Combiner::maximum: return OpAtomicSMax;
    case ir::Combiner::umin: return OpAtomicUMin;
    case ir::Combiner::umax: return OpAtomicUMax;
    case ir::Combiner::bit_and: return OpAtomicAnd;
    case ir::Combiner::bit_or: return OpAtomicOr;
    case ir::Combiner::bit_xor: return OpAtomicXor;
    default: return OpAtomicExchange;
  }
}

bool has_shared_float_atomics(ir::Kernel kernel) {
  return llvm::any_of(kernel.getOps<ir::SharedOp>(), [](ir::SharedOp array) {
    return llvm::any_of(array->getUsers(), [](mlir::Operation* user) {
      return llvm::isa<ir::AtomicOp>(user) && !ir::accessed_type(user).isInteger();
    });
  });
}

}  // namespace

Memories::Memories(Writer& writer, ir::Kernel kernel, const Arguments& arguments)
    : w_(writer),
      kernel_(kernel),
      arguments_(arguments),
      access_(kernel),
      aliases_shared_(writer.profile().aliases_shared_memory &&
                      (has_shared_float_atomics(kernel) ||
                       !shader::shared_arrays_are_plain(kernel, writer.profile().target,
                                                        ir::shared_bytes_of(kernel)))) {
  enter_function();
}

void Memories::enter_function() {
  if (!w_.works_around(Workaround::diverge_guarded_loads)) return;
  const Value unit = w_.builtin(spv::BuiltIn::LocalInvocationIndex);
  divergent_zero_ = w_.binary(OpBitwiseAnd, w_.make(OpBitReverse, unit.type, {unit}), w_.word(1));
}

void Memories::declare(ir::LocalOp array) {
  const Value count = w_.word(std::max<std::uint64_t>(array.getCount(), 1));
  const Id type = w_.type(OpTypeArray, {w_.type_of(array.getElement()), count});
  const Id variable = locals_[array] = w_.variable(StorageClass::Function, type);
  if (array.getUnzeroed()) return;
  // Drivers turn one store of the whole array into one for each element.
  constexpr std::uint64_t most_unrolled = 32;
  if (array.getCount() <= most_unrolled)
    return w_.statement(OpStore, {variable, w_.constant(OpConstantNull, type)});
  w_.repeat(
      {w_.word(0)},
      [&](const Values& next) {
        return Writer::Test{w_.compare(OpULessThan, next[0], count), next};
      },
      [&](const Values& next) {
        w_.statement(OpStore, {locate(array, next[0], array.getElement()).pointer,
                               w_.constant(array.getElement(), 0)});
        return Values{w_.binary(OpIAdd, next[0], w_.word(1))};
      });
}

Id Memories::block_of(Id array, mlir::Type element, std::uint64_t offset) {
  w_.decorate(array, Decoration::ArrayStride, {ir::bytes_of(element)});
  const Id block = w_.distinct_type(OpTypeStruct, {array});
  w_.decorate(block, Decoration::Block);
  w_.decorate_member(block, 0, Decoration::Offset, {offset});
  return block;
}

Memories::Place Memories::in_buffer(mlir::Value memory, Value index, mlir::Type type) {
  const auto buffer = llvm::dyn_cast<mlir::BlockArgument>(memory);
  const bool is_exclusive = !buffer || access_.is_exclusive(buffer);
  const std::uint64_t bytes = ir::bytes_of(type);
  Id& block = views_[{memory, type}];
  if (block == 0) {
    w_.require(Capability::PhysicalStorageBufferAddresses);
    if (width_of(type) == 8) w_.require(Capability::StorageBuffer8BitAccess);
    if (width_of(type) == 16) w_.require(Capability::StorageBuffer16BitAccess);
    block = block_of(w_.distinct_type(OpTypeRuntimeArray, {w_.type_of(type)}), type,
                     buffer ? 0 : arguments_.offset_of(memory.getDefiningOp<ir::TableOp>()));
    if (access_.is_invariant(memory) && !(buffer && access_.of(buffer).is_atomic))
      w_.decorate_member(block, 0, Decoration::NonWritable);
  }

  Value address = buffer ? arguments_.words(Field::Kind::address, buffer.getArgNumber())
                         : arguments_.words(Field::Kind::table, 0);
  if (width_of(index.type) == 64) {  // a driver may compute an access chain in 32 bits
    const Value offset = w_.binary(OpIMul, index, w_.constant(index.type, bytes));
    address = w_.reinterpret(w_.binary(OpIAdd, w_.reinterpret(address, index.type), offset),
                             address.type);
    index = w_.word(0);
  }
  constexpr auto storage = StorageClass::PhysicalStorageBuffer;
  const Id start = w_.value(OpBitcast, w_.pointer_to(storage, block), {address});
  // A buffer that is held as words starts at the word around its first byte.
  const std::uint64_t alignment =
      std::clamp<std::uint64_t>(ir::alignment_of(memory), width_of(type) / 8, bytes);
  return {
      w_.value(OpAccessChain, w_.pointer_to(storage, w_.type_of(type)), {start, w_.word(0), index}),
      type,
      {is_exclusive ? Access::Aligned : Access::Aligned | Access::NonPrivatePointer, alignment}};
}

Memories::Place Memories::in_shared(ir::SharedOp array, Value index, mlir::Type type) {
  if (!aliases_shared_) type = w_.bits_type(type);
  Id& variable = views_[{array, type}];
  if (variable == 0) {
    // An array that is held as words may end inside one.
    const std::uint64_t slack = aliases_shared_ ? 0 : ir::bytes_of(type) - 1;
    const std::uint64_t count = (array.getBytes() + slack) / ir::bytes_of(type);
    const Words shape{w_.type_of(type), w_.word(std::max<std::uint64_t>(count, 1))};
    if (aliases_shared_) {
      w_.require(Capability::WorkgroupMemoryExplicitLayoutKHR,
                 "SPV_KHR_workgroup_memory_explicit_layout");
      if (width_of(type) == 8) w_.require(Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR);
      if (width_of(type) == 16) w_.require(Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR);
      variable = w_.variable(
          StorageClass::Workgroup,
          block_of(w_.distinct_type(OpTypeArray, shape), type, array.getOffset().value_or(0)));
      w_.decorate(variable, Decoration::Aliased);
    } else {
      variable = w_.variable(StorageClass::Workgroup, w_.type(OpTypeArray, shape));
    }
  }
  Words path{variable};
  if (aliases_shared_) path.push_back(w_.word(0));
  path.push_back(w_.resize(index, 32));
  return {w_.value(OpAccessChain, w_.pointer_to(StorageClass::Workgroup, w_.type_of(type)), path),
          type,
          {Access::NonPrivatePointer}};
}

Memories::Place Memories::locate(mlir::Value memory, Value index, mlir::Type type) {
  if (auto array = memory.getDefiningOp<ir::SharedOp>()) return in_shared(array, index, type);
  if (ir::space_of(memory) != ir::Space::local) return in_buffer(memory, index, type);
  const Id pointer = w_.pointer_to(StorageClass::Function, w_.type_of(type));
  return {w_.value(OpAccessChain, pointer, {locals_.at(memory), w_.resize(index, 32)}), type, {}};
}

Values Memories::access(ir::Access op, const Values& operands) {
  if (mlir::matchPattern(op.getGuard(), mlir::m_One())) return unguarded(op, operands);
  return w_.choose(operands[2], [&] { return unguarded(op, operands); }, nullptr);
}

Values Memories::unguarded(ir::Access op, const Values& in) {
  const mlir::Type type = op.getAccessedType();
  const mlir::Value memory = shader::memory_behind(op.getMemory());
  Value index = in[1];
  const bool may_be_skipped =
      op->getParentOp() != kernel_ || !mlir::matchPattern(op.getGuard(), mlir::m_One());
  const ir::Space space = ir::space_of(memory);
  if (divergent_zero_.id != 0 && may_be_skipped && !llvm::isa<ir::StoreOp>(*op) &&
      (space == ir::Space::global || space == ir::Space::constant)) {
    index = w_.binary(OpIAdd, index, w_.resize(divergent_zero_, width_of(index.type)));
  }
  Place place = locate(memory, index, type);
  if (llvm::isa<ir::LoadOp>(*op)) {
    place.operands.insert(place.operands.begin(), place.pointer);
    return {w_.reinterpret(w_.make(OpLoad, place.type, place.operands), type)};
  }
  if (llvm::isa<ir::StoreOp>(*op)) {
    place.operands.insert(place.operands.begin(),
                          {place.pointer, w_.reinterpret(in[3], place.type)});
    w_.statement(OpStore, place.operands);
    return {};
  }
  if (type.isInteger(64)) w_.require(Capability::Int64Atomics);
  if (auto update = llvm::dyn_cast<ir::AtomicOp>(*op))
    return {atomic(update, place.pointer, in[3])};
  auto exchange = llvm::cast<ir::CompareExchangeOp>(*op);
  return {in_order(exchange.getScope(), exchange.getOrder(), [&](Value scope, Value relaxed) {
    return w_.make(OpAtomicCompareExchange, type,
                   {place.pointer, scope, relaxed, relaxed, in[4], in[3]});
  })};
}

Value Memories::atomic(ir::AtomicOp op, Id pointer, Value value) {
  return in_order(op.getScope(), op.getOrder(), [&](Value scope, Value relaxed) {
    if (op.getKind() == ir::Combiner::load)
      return w_.make(OpAtomicLoad, value.type, {pointer, scope, relaxed});
    if (op.getKind() == ir::Combiner::store) {
      w_.statement(OpAtomicStore, {pointer, scope, relaxed, value});
      return w_.constant(value.type, 0);
    }
    if (value.type.isInteger())
      return w_.make(update_of(op.getKind()), value.type, {pointer, scope, relaxed, value});
    w_.require(
        value.type.isF32() ? Capability::AtomicFloat32AddEXT : Capability::AtomicFloat64AddEXT,
        "SPV_EXT_shader_atomic_float_add");
    return w_.make(OpAtomicFAddEXT, value.type, {pointer, scope, relaxed, value});
  });
}

// Vulkan has no sequential consistency. A full fence on each side is the nearest thing.
Value Memories::in_order(ir::SyncScope scope, ir::Order order,
                         llvm::function_ref<Value(Value, Value)> access) {
  using enum ir::Order;
  const bool is_total = order == seq_cst;
  if (order == release || order >= acq_rel) fence(scope, is_total ? order : release);
  const Value result = access(w_.word(to_spirv(scope)), w_.word(Semantics::MaskNone));
  if (order == acquire || order >= acq_rel) fence(scope, is_total ? order : acquire);
  return result;
}

void Memories::fence(ir::SyncScope scope, ir::Order order) {
  w_.statement(OpMemoryBarrier,
               {w_.word(to_spirv(scope)),
                w_.word(to_spirv(order) | Semantics::UniformMemory | Semantics::WorkgroupMemory)});
}

void Memories::barrier(ir::BarrierKind kind) {
  Semantics semantics = to_spirv(ir::Order::acq_rel) | Semantics::WorkgroupMemory;
  if (kind != ir::BarrierKind::cube) semantics = semantics | Semantics::UniformMemory;
  const Value scope =
      w_.word(kind == ir::BarrierKind::plane ? spv::Scope::Subgroup : spv::Scope::Workgroup);
  if (kind == ir::BarrierKind::plane &&
      w_.works_around(Workaround::fence_in_place_of_plane_barriers))
    return w_.statement(OpMemoryBarrier, {scope, w_.word(semantics)});
  w_.statement(OpControlBarrier, {scope, scope, w_.word(semantics)});
}

}  // namespace cubist::spirv
