#pragma once

/// @file
/// `cp.async`: copies from a buffer to shared memory that a unit starts, and waits for later. They
/// work on every device; without `Feature::async_copy` each is a load and a store.

#include "cubist/detail/async_shapes.hpp"
#include "cubist/lang/scalar.hpp"

namespace cubist {
namespace detail {

CUBIST_API void copy_async(const Operand& to, const Operand& from);
CUBIST_API void commit(Pending kind, Location where);
CUBIST_API void wait(Pending kind, int pending, Location where);

}  // namespace detail

/// `cp.async`: `copy_async(stage[i], input[j])` starts to copy an element of 4, 8 or 16 bytes;
/// others are copied at once. A source that is out of range gives 0. Nothing may touch the
/// destination until this unit has waited, and other units need a barrier after that.
template <DeviceValue V>
void copy_async(V& to, const V& from, Location where = Location::current()) {
  detail::copy_async(detail::operand(to, where), detail::operand(from, where));
}

/// `cp.async.commit_group`: groups the copies that this unit has started since the last call. The
/// group may be empty.
inline void commit_copies(Location where = Location::current()) {
  detail::commit(detail::Pending::copies, where);
}

/// `cp.async.wait_group`: waits for all of this unit's groups but the latest `pending`.
inline void wait_copies(int pending = 0, Location where = Location::current()) {
  detail::wait(detail::Pending::copies, pending, where);
}

}  // namespace cubist
