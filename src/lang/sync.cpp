#include "cubist/lang/sync.hpp"

#include "cubist/lang/array.hpp"
#include "cubist/lang/control.hpp"
#include "cubist/lang/position.hpp"

namespace cubist::detail {

Handle load_atomic_once(Handle place, std::memory_order order, Scope scope, Location where) {
  const Slice<Number> cell = shared<Number>(place.type(), {1, where});
  sync_storage(where);
  if_ (unit_pos() == 0) cell[0] = Access::wrap<Atomic<Number>>(place).load(order, scope, where);
  sync_storage(where);
  const Number value = assume_uniform(cell[0], where);
  return Access::handle(value);
}

}  // namespace cubist::detail
