#include "cubist/lang/atomic.hpp"

#include "cubist/lang/control.hpp"
#include "cubist/lang/math.hpp"

namespace cubist::detail {
namespace {

Number combined(Combine combine, const Number& a, const Number& b) {
  switch (combine) {
    case Combine::add: return a + b;
    case Combine::sub: return a - b;
    case Combine::min: return min(a, b);
    case Combine::max: return max(a, b);
    case Combine::bit_and: return a & b;
    case Combine::bit_or: return a | b;
    case Combine::bit_xor: return a ^ b;
    default: return b;
  }
}

/// Most targets have no other instruction for 16 bits.
Handle update_by_exchange(Handle place, const Number& value, AtomicMode mode, Location where) {
  const auto element = Access::wrap<Atomic<Number>>(place);
  Number seen = element.load(std::memory_order_relaxed, mode.scope, where);
  while_ (!element.compare_exchange(seen, {combined(mode.combine, seen, value), where},
                                    static_cast<std::memory_order>(mode.order), mode.scope)) {
  }
  return Access::handle(seen);
}

}  // namespace

Handle update_atomic(Handle place, const Operand& value, AtomicMode mode) {
  const Location where = value.where;
  const Type type = place.type();
  const Handle typed = make(type, value);
  if (type.width > 1) {
    const auto lane_of = [&](Handle vector, int lane) {
      return record(Op::lane, type.lane(), {{vector, where}, operand(lane, where)}, 0, where);
    };
    const Handle earlier = make(type, operand(0, where));
    for (int lane = 0; lane < type.width; ++lane) {
      const Handle one = update_atomic(lane_of(place, lane), {lane_of(typed, lane), where}, mode);
      Handle target = lane_of(earlier, lane);
      assign(target, {one, where});
    }
    return earlier;
  }
  if (type.bytes() == 2 && mode.combine != Combine::load && mode.combine != Combine::store)
    return update_by_exchange(place, Access::wrap<Number>(typed), mode, where);
  return record(Op::atomic, type, {{place, where}, {typed, where}}, mode.pack(), where);
}

}  // namespace cubist::detail
