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

namespace cubist {

Bool cube_any(const detail::In<Bool>& condition) {
  const Location where = condition.where;
  const auto holds = detail::Access::wrap<Bool>(detail::make({Element::boolean}, condition));
  const Slice<Atomic<U32>> flag = shared<Atomic<U32>>({1, where});
  if_ (unit_pos() == 0) flag[0].store(0);
  sync_cube(where);
  if_ (holds) flag[0].store(1);
  sync_cube(where);
  const U32 found = assume_uniform(flag[0].load(), where);
  sync_cube(where);  // in a loop, before it is cleared again
  return found != 0;
}

Bool cube_all(const detail::In<Bool>& condition) {
  const auto holds = detail::Access::wrap<Bool>(detail::make({Element::boolean}, condition));
  return !cube_any({!holds, condition.where});
}

}  // namespace cubist
