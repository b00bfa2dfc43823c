// The part of Memory that emits atomics. No other thread sees a cube's shared memory, so there
// they are plain updates.

#include "compiler/llvm/cpu/collectives.hpp"
#include "compiler/llvm/cpu/memory.hpp"
#include "compiler/llvm/lanewise.hpp"
#include "compiler/llvm/memory.hpp"

namespace cubist::cpu {
namespace {

using llvm::Value;
using lowering::Values;

/// Unrolling makes an atomic as long as some fifty other operations.
constexpr unsigned max_unrolled_atomics = 16;
constexpr unsigned max_unrolled_lanes = 16;

/// Whether the lanes' updates of one element can be combined first and applied as one.
bool combines_exactly(ir::AtomicOp atomic) {
  return atomic && atomic->use_empty() && atomic.getType().isInteger() &&
         atomic.getKind() < ir::Combiner::exchange;
}

}  // namespace

void Memory::emit_atomic(mlir::Operation* op) {
  auto atomic = llvm::dyn_cast<ir::AtomicOp>(op);
  const bool is_plain = atomic && ir::space_of(atomic.getMemory()) == ir::Space::shared;
  const Lanes index = plane_[op->getOperand(1)];
  Value* zeros = llvm::Constant::getNullValue(varying_type(op->getResult(0).getType()));
  const Values results =
      under_guard(llvm::cast<ir::Access>(op).getGuard(), [&](Mask mask) -> Values {
        if (index.is_uniform() && combines_exactly(atomic)) {
          lowering::choose(b_, plane_.any(mask), [&]() -> Values {
            update_element(op, index.value,
                           {reduce_lanes(plane_, mask, atomic.getKind(), atomic.getValue())});
            return {};
          });
          return {zeros};
        }
        if (is_plain && index.stride == 1) return {update_run(atomic, mask)};
        if (is_plain && op->use_empty() && !index.is_uniform() &&
            plane_.size <= max_unrolled_lanes && unrolled_atomics_++ < max_unrolled_atomics) {
          update_unrolled(atomic, mask);
          return {zeros};
        }
        return {update_lane_by_lane(op, mask)};
      });
  plane_.bind(op->getResult(0), Lanes::varying(results[0]));
}

/// `in` holds the operands after the guard.
Value* Memory::update_element(mlir::Operation* op, Value* index, const Values& in) {
  const mlir::Value memory = op->getOperand(0);
  auto atomic = llvm::dyn_cast<ir::AtomicOp>(op);
  Value* address = lowering::address_of(b_, base_of(memory), op->getResult(0).getType(), index);
  if (ir::space_of(memory) == ir::Space::global) {
    const lowering::Ordering ordering{lowering::to_llvm(
        atomic ? atomic.getOrder() : llvm::cast<ir::CompareExchangeOp>(op).getOrder())};
    return atomic ? lowering::emit_atomic(b_, atomic.getKind(), address, in[0], ordering)
                  : lowering::emit_compare_exchange(b_, address, in[0], in[1], ordering);
  }
  Value* before = tag(b_.CreateLoad(in[0]->getType(), address), memory);
  Value* after = atomic ? lowering::combine(b_, atomic.getKind(), before, in[0])
                        : b_.CreateSelect(b_.CreateICmpEQ(before, in[0]), in[1], before);
  tag(b_.CreateStore(after, address), memory);
  return before;
}

/// Consecutive lanes cannot conflict on an element.
Value* Memory::update_run(ir::AtomicOp atomic, Mask mask) {
  Value* first = plane_[atomic.getIndex()].value;
  Access access{atomic.getMemory(), base_of(atomic.getMemory()), atomic.getType(), mask, nullptr};
  Value* before = access_run(access, first, 1)[0];
  if (atomic.getKind() == ir::Combiner::load) return before;
  access.stored =
      lowering::combine(b_, atomic.getKind(), before, plane_.spread(plane_[atomic.getValue()]));
  access_run(access, first, 1);
  return before;
}

/// Each inactive lane updates a spare element of its own, which costs less than a branch.
void Memory::update_unrolled(ir::AtomicOp atomic, Mask mask) {
  llvm::Type* word = b_.getInt32Ty();
  Value* indices = plane_.spread(plane_[atomic.getIndex()]);
  indices = b_.CreateZExtOrTrunc(indices, indices->getType()->getWithNewType(word));
  if (mask != nullptr) {
    const std::uint64_t bytes = ir::bytes_of(atomic.getType());
    const std::uint64_t array =
        atomic.getMemory().getDefiningOp<ir::SharedOp>().getOffset().value_or(0);
    Value* spare = b_.getInt32((scratch_bytes_ - array) / bytes);
    scratch_bytes_ += llvm::alignTo(bytes * plane_.size, 64);
    indices = plane_.blend(mask, indices, plane_.spread({Lanes::Form::strided, spare, 1}));
  }
  // Through memory: a load takes fewer instructions than an extraction.
  Value* slots = lowering::allocate_on_stack(b_, std::uint64_t{4} * plane_.size, llvm::Align(64));
  b_.CreateAlignedStore(indices, slots, llvm::Align(64), true);
  const Lanes value = plane_[atomic.getValue()];
  Value* values = plane_.spread(value);
  for (unsigned lane = 0; lane < plane_.size; ++lane) {
    Value* index = b_.CreateLoad(word, b_.CreateConstGEP1_32(word, slots, lane), true);
    update_element(atomic, index,
                   {value.is_uniform() ? value.value : b_.CreateExtractElement(values, lane)});
  }
}

Value* Memory::update_lane_by_lane(mlir::Operation* op, Mask mask) {
  // Through the stack, once, rather than by an indexed extraction in every iteration.
  const auto by_lane = [&](Lanes lanes) {
    Value* slots = nullptr;
    if (!lanes.is_uniform()) {
      Value* vector = plane_.spread(lanes);
      slots = lowering::allocate_on_stack(b_, std::uint64_t{8} * plane_.size, llvm::Align(64));
      b_.CreateAlignedStore(vector, slots, llvm::Align(64));
    }
    return [this, lanes, slots](Value* lane) -> Value* {
      llvm::Type* type = lanes.value->getType()->getScalarType();
      return slots != nullptr ? b_.CreateLoad(type, b_.CreateGEP(type, slots, lane)) : lanes.value;
    };
  };
  const auto index_of = by_lane(plane_[op->getOperand(1)]);
  const auto operands = llvm::map_to_vector<2>(op->getOperands().drop_front(3),
                                               [&](mlir::Value in) { return by_lane(plane_[in]); });
  Value* zeros = llvm::Constant::getNullValue(varying_type(op->getResult(0).getType()));
  return plane_.for_each_lane(mask, {zeros}, [&](Value* lane, const Values& found) -> Values {
    Values in;
    for (const auto& operand_of : operands) in.push_back(operand_of(lane));
    Value* before = update_element(op, index_of(lane), in);
    return {op->use_empty() ? found[0] : b_.CreateInsertElement(found[0], before, lane)};
  })[0];
}

}  // namespace cubist::cpu
