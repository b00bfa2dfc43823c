#pragma once

/// @file
/// Barriers. If the compiler cannot prove that every unit of the cube reaches one that needs them
/// all, the launch throws and names the condition.

#include <cstdint>

#include "cubist/lang/atomic.hpp"
#include "cubist/lang/scalar.hpp"

namespace cubist {
namespace detail {

inline void barrier(Barrier kind, Location where) {
  record(Op::barrier, {}, {}, static_cast<std::uint64_t>(kind), where);
}

CUBIST_API Handle load_atomic_once(Handle place, std::memory_order order, Scope scope,
                                   Location where);

}  // namespace detail

/// `__syncthreads`, for shared memory alone: waits for the cube and orders those accesses. Every
/// unit must reach it.
inline void sync_cube(Location where = Location::current()) {
  detail::barrier(detail::Barrier::cube, where);
}

/// `__syncthreads` in full: as `sync_cube`, and also orders the cube's accesses to global memory.
inline void sync_storage(Location where = Location::current()) {
  detail::barrier(detail::Barrier::storage, where);
}

/// `__syncwarp`: waits for the units of the plane that took the same branches, and orders all their
/// accesses.
inline void sync_plane(Location where = Location::current()) {
  detail::barrier(detail::Barrier::plane, where);
}

/// @{
/// `__syncthreads_or` and `__syncthreads_and`: `sync_cube`, which also tells whether the condition
/// holds for any unit of the cube, or for all. A barrier may depend on the result.
CUBIST_API Bool cube_any(const detail::In<Bool>& condition);
CUBIST_API Bool cube_all(const detail::In<Bool>& condition);
/// @}

/// Programmatic dependent launch (PDL): lets the kernel's cubes start while the kernel before it on
/// the stream is ending. They wait for that one before they touch a buffer, so results stay the
/// same, and a microsecond or two is saved. It holds for the whole kernel, wherever it stands.
/// Without `Feature::early_start` it does nothing.
inline void start_early(Location where = Location::current()) {
  detail::record(detail::Op::start_early, {}, {}, 0, where);
}

/// Promises that `value` is the same in the whole cube, so that a barrier may depend on it.
/// Every unit must reach it. The `check` device verifies the promise.
template <DeviceValue V>
V assume_uniform(const V& value, Location where = Location::current()) {
  return detail::Access::wrap<V>(detail::record(detail::Op::assume_uniform, value.type(),
                                                {detail::operand(value, where)}, 0, where));
}

/// WGSL's `workgroupUniformLoad`: reads one element between two barriers, so that a barrier may
/// depend on it: `uniform_load(flag[0])`. Every unit must name the same element.
template <DeviceValue V>
V uniform_load(const V& element, Location where = Location::current()) {
  sync_storage(where);
  V value = assume_uniform(element, where);
  sync_storage(where);
  return value;
}

/// The same for an atomic, which other cubes may be changing: one unit loads it for all.
template <class T>
T uniform_load(const Atomic<T>& element, std::memory_order order = std::memory_order_relaxed,
               Scope scope = Scope::device, Location where = Location::current()) {
  return detail::Access::wrap<T>(
      detail::load_atomic_once(detail::Access::handle(element), order, scope, where));
}

}  // namespace cubist
