// Named barriers (`bar.sync` and `bar.arrive`), and mbarriers.

#include "cubist/lang/barriers.hpp"

#include <string>

#include "cubist/lang/array.hpp"
#include "cubist/lang/position.hpp"
#include "cubist/target.hpp"

namespace cubist {

using detail::Access;
using detail::Op;
using detail::operand;
using detail::record;

NamedBarrier::NamedBarrier(const Index& id, int units, Location where)
    : id_(id, where), units_(units) {
  const int plane = target(where).plane_size;
  const int most = target(where).max_units;
  if (units <= 0 || units % plane != 0 || units > most) {
    detail::reject(where, "a NamedBarrier is for whole planes of " + std::to_string(plane) +
                              " units, up to " + std::to_string(most) + ", not for " +
                              std::to_string(units) + " units");
  }
}

void NamedBarrier::sync(Location where) const {
  record(Op::named_barrier, {}, {operand(id_, where)}, (2 * units_) + 1, where);
}

void NamedBarrier::arrive(Location where) const {
  record(Op::named_barrier, {}, {operand(id_, where)}, 2 * static_cast<std::uint64_t>(units_),
         where);
}

void TransactionBarrier::arrive(Location where) const {
  record(Op::arrive, {}, {{handle_, where}}, 0, where);
}

void TransactionBarrier::arrive_expecting(const U32& bytes, Location where) const {
  record(Op::arrive, {}, {{handle_, where}, operand(bytes, where)}, 0, where);
}

void TransactionBarrier::wait(const U32& phase, Location where) const {
  record(Op::await_phase, {}, {{handle_, where}, operand(phase, where)}, 0, where);
}

TransactionBarriers::TransactionBarriers(int count, int arrivals, Location where)
    : memory_(shared<U64>({count, where})) {
  constexpr int count_bits = 20;  // of an mbarrier
  if (arrivals < 1 || arrivals >= 1 << count_bits) {
    detail::reject(where, "a phase of a TransactionBarrier has from 1 to 1,048,575 arrivals, not " +
                              std::to_string(arrivals));
  }
  record(Op::init_barriers, {}, {{Access::handle(memory_), where}}, arrivals, where);
}

TransactionBarrier TransactionBarriers::operator[](const detail::Subscript& index) const {
  return Access::wrap<TransactionBarrier>(Access::handle(memory_[index]));
}

}  // namespace cubist
