// The part of Memory that emits atomics: one lane after another.

#include "backends/cpu/collectives.hpp"
#include "backends/cpu/memory.hpp"
#include "lowering/lanewise.hpp"
#include "lowering/memory.hpp"

namespace cubist::cpu {
namespace {

using llvm::Value;
using lowering::Values;

/// Whether the lanes' updates of one element can be combined first and applied as one.
bool combines_exactly(ir::AtomicOp atomic) {
  return atomic && atomic->use_empty() && atomic.getType().isInteger() &&
         atomic.getKind() < ir::Combiner::exchange;
}

}  // namespace

void Memory::emit_atomic(mlir::Operation* op) {
  const mlir::Value memory = op->getOperand(0);
  const mlir::Type element = op->getResult(0).getType();
  auto atomic = llvm::dyn_cast<ir::AtomicOp>(op);
  const ir::Order order =
      atomic ? atomic.getOrder() : llvm::cast<ir::CompareExchangeOp>(op).getOrder();

  // `in` holds the operands after the guard.
  const auto update = [&](Value* index, const Values& in) -> Value* {
    Value* address = lowering::address_of(b_, base_of(memory), element, index);
    if (ir::space_of(memory) == ir::Space::global) {
      const lowering::Ordering ordering{lowering::to_llvm(order)};
      return atomic ? lowering::emit_atomic(b_, atomic.getKind(), address, in[0], ordering)
                    : lowering::emit_compare_exchange(b_, address, in[0], in[1], ordering);
    }
    // No other thread sees a cube's shared memory.
    Value* before = tag(b_.CreateLoad(in[0]->getType(), address), memory);
    Value* after = atomic ? lowering::combine(b_, atomic.getKind(), before, in[0])
                          : b_.CreateSelect(b_.CreateICmpEQ(before, in[0]), in[1], before);
    tag(b_.CreateStore(after, address), memory);
    return before;
  };

  const Lanes index = plane_[op->getOperand(1)];
  Value* zeros = llvm::Constant::getNullValue(varying_type(element));
  const Values results = under_guard(op->getOperand(2), [&](Mask mask) -> Values {
    if (index.is_uniform() && combines_exactly(atomic)) {
      lowering::choose(b_, plane_.any(mask), [&]() -> Values {
        update(index.value, {reduce_lanes(plane_, mask, atomic.getKind(), atomic.getValue())});
        return {};
      });
      return {zeros};
    }
    // Through the stack, once, rather than by an indexed extraction in every trip.
    const auto by_lane = [&](Lanes lanes) {
      Value* slots = nullptr;
      if (!lanes.is_uniform()) {
        Value* vector = plane_.spread(lanes);
        slots = lowering::allocate_on_stack(b_, std::uint64_t{8} * plane_.size, llvm::Align(64));
        b_.CreateAlignedStore(vector, slots, llvm::Align(64));
      }
      return [this, lanes, slots](Value* lane) -> Value* {
        llvm::Type* type = lanes.value->getType()->getScalarType();
        return slots != nullptr ? b_.CreateLoad(type, b_.CreateGEP(type, slots, lane))
                                : lanes.value;
      };
    };
    const auto index_of = by_lane(index);
    const auto operands = llvm::map_to_vector<2>(
        op->getOperands().drop_front(3), [&](mlir::Value in) { return by_lane(plane_[in]); });
    return plane_.for_each_lane(mask, {zeros}, [&](Value* lane, const Values& found) -> Values {
      Values in;
      for (const auto& operand_of : operands) in.push_back(operand_of(lane));
      Value* before = update(index_of(lane), in);
      return {op->use_empty() ? found[0] : b_.CreateInsertElement(found[0], before, lane)};
    });
  });
  plane_.bind(op->getResult(0), Lanes::varying(results[0]));
}

}  // namespace cubist::cpu
