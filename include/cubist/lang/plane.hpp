#pragma once

/// @file
/// Warp-level primitives, or subgroup operations. They take no mask: they act on the *active*
/// units, those of the plane that took the same branches to reach them. On a vector they work lane
/// by lane, and the shuffles also take structs. They need `Support::planes`.

#include <cstdint>
#include <type_traits>

#include "cubist/lang/cast.hpp"
#include "cubist/lang/math.hpp"
#include "cubist/lang/position.hpp"

namespace cubist {
namespace detail {

/// Added to the `Combine` of `Op::plane_scan` to leave the unit's own value out.
inline constexpr std::uint64_t exclusive_scan = 256;

template <DeviceValue V>
V across_plane(Op op, Combine combine, std::uint64_t flags, const V& value, Location where) {
  return Access::wrap<V>(record(op, value.type(), {operand(value, where)},
                                static_cast<std::uint64_t>(combine) | flags, where));
}

template <DeviceData V>
V from_unit(Op op, const V& data, const Operand& source) {
  const auto exchange = [&](const auto& value) {
    return record(op, value.type(), {operand(value, source.where), source}, 0, source.where);
  };
  if constexpr (DeviceValue<V>) {
    return Access::wrap<V>(exchange(data));
  } else {
    return map_leaves(data, exchange);
  }
}

inline Index as_index(const Subscript& value) { return cast_to<Index>(Element::index, value); }

}  // namespace detail

#define CUBIST_PLANE_OPERATION(name, op, combine, flags)                                        \
  template <detail::InFamily<detail::Family::number> V>                                         \
  V name(const V& value, Location where = Location::current()) {                                \
    return detail::across_plane(detail::Op::op, detail::Combine::combine, flags, value, where); \
  }
/// @{
/// A warp reduction, like `__reduce_add_sync`, for any number type. Every active unit gets the
/// result. Floats are combined as a balanced tree, neighbours first.
CUBIST_PLANE_OPERATION(plane_sum, plane_reduce, add, 0)
CUBIST_PLANE_OPERATION(plane_product, plane_reduce, mul, 0)
CUBIST_PLANE_OPERATION(plane_min, plane_reduce, min, 0)
CUBIST_PLANE_OPERATION(plane_max, plane_reduce, max, 0)
/// @}
/// @{
/// A warp scan over this unit and the active ones before it.
CUBIST_PLANE_OPERATION(plane_inclusive_sum, plane_scan, add, 0)
CUBIST_PLANE_OPERATION(plane_inclusive_product, plane_scan, mul, 0)
/// @}
/// @{
/// A warp scan over the active units before this one. The first gets 0, or 1.
CUBIST_PLANE_OPERATION(plane_exclusive_sum, plane_scan, add, detail::exclusive_scan)
CUBIST_PLANE_OPERATION(plane_exclusive_product, plane_scan, mul, detail::exclusive_scan)
/// @}
#undef CUBIST_PLANE_OPERATION

/// A ballot, as `__ballot_sync`: bit `k` is set if the unit at `unit_pos_plane() == k` is active
/// and its condition holds.
inline U64 plane_ballot(detail::In<Bool> condition) {
  const detail::Operand vote{detail::make({Element::boolean}, condition), condition.where};
  return detail::Access::wrap<U64>(
      detail::record(detail::Op::plane_ballot, {Element::u64}, {vote}, 0, condition.where));
}

/// A vote, as `__any_sync`: whether the condition holds for any active unit.
template <DeviceValue V>
  requires std::is_same_v<detail::LaneOf<V>, Bool>
V plane_any(const V& condition, Location where = Location::current()) {
  return detail::across_plane(detail::Op::plane_reduce, detail::Combine::bit_or, 0, condition,
                              where);
}

/// A vote, as `__all_sync`: whether the condition holds for all active units.
template <DeviceValue V>
  requires std::is_same_v<detail::LaneOf<V>, Bool>
V plane_all(const V& condition, Location where = Location::current()) {
  return detail::across_plane(detail::Op::plane_reduce, detail::Combine::bit_and, 0, condition,
                              where);
}

/// True for the first active unit alone, like `subgroupElect`.
inline Bool plane_elect(Location where = Location::current()) {
  const U32 first = countr_zero(plane_ballot({true, where}), where);
  return unit_pos_plane(where) == first;
}

/// The value of the unit at `source`, which must be the same across the plane. If that unit is
/// inactive, the value of the first active one.
template <DeviceData V>
V plane_broadcast(const V& value, detail::Subscript source) {
  return detail::from_unit(detail::Op::plane_broadcast, value, source);
}

/// A shuffle, as `__shfl_sync`: the value of the unit at `source`. If that unit is inactive or
/// outside the plane, this unit's own value.
template <DeviceData V>
V plane_shuffle(const V& value, detail::Subscript source) {
  return detail::from_unit(detail::Op::plane_shuffle, value, source);
}

/// `__shfl_xor_sync`, the butterfly: `plane_shuffle` from `unit_pos_plane() ^ mask`.
template <DeviceData V>
V plane_shuffle_xor(const V& value, detail::Subscript mask) {
  const Index bits = detail::as_index(mask);
  return plane_shuffle(value, {unit_pos_plane(mask.where) ^ bits, mask.where});
}

/// `__shfl_up_sync`: `plane_shuffle` from `unit_pos_plane() - distance`.
template <DeviceData V>
V plane_shuffle_up(const V& value, detail::Subscript distance) {
  const Index units = detail::as_index(distance);
  return plane_shuffle(value, {unit_pos_plane(distance.where) - units, distance.where});
}

/// `__shfl_down_sync`: `plane_shuffle` from `unit_pos_plane() + distance`.
template <DeviceData V>
V plane_shuffle_down(const V& value, detail::Subscript distance) {
  const Index units = detail::as_index(distance);
  return plane_shuffle(value, {unit_pos_plane(distance.where) + units, distance.where});
}

}  // namespace cubist
