#pragma once

/// @file
/// Where a unit is in the grid. A *unit* is a thread, a *plane* a warp or subgroup, and a *cube* a
/// block or workgroup. The forms without an axis count over all three, with x running fastest.

#include <cstdint>

#include "cubist/lang/scalar.hpp"

namespace cubist {
namespace detail {

CUBIST_RECORDING inline Index position(Position which, Axis axis, Location where) {
  const auto immediate = (static_cast<std::uint64_t>(which) * 4) + static_cast<std::uint64_t>(axis);
  return Access::wrap<Index>(record(Op::position, {Element::index}, {}, immediate, where));
}

}  // namespace detail

#define CUBIST_POSITION(name, which, axis)                                       \
  inline Index name(Location where = Location::current()) {                      \
    return detail::position(detail::Position::which, detail::Axis::axis, where); \
  }
#define CUBIST_POSITION_3D(name)     \
  CUBIST_POSITION(name, name, flat)  \
  CUBIST_POSITION(name##_x, name, x) \
  CUBIST_POSITION(name##_y, name, y) \
  CUBIST_POSITION(name##_z, name, z)

// Each of these five also has _x, _y and _z forms.

/// @{
/// The global thread index. Along an axis it is `blockIdx.x * blockDim.x + threadIdx.x`, and flat
/// it is `cube_pos() * cube_dim() + unit_pos()`.
CUBIST_POSITION_3D(absolute_pos)
/// @}
/// @{
/// `threadIdx`: this unit within its cube.
CUBIST_POSITION_3D(unit_pos)
/// @}
/// @{
/// `blockIdx`: this cube within the grid.
CUBIST_POSITION_3D(cube_pos)
/// @}
/// @{
/// `blockDim`: the units in a cube. `cube_shape` gives them as host numbers.
CUBIST_POSITION_3D(cube_dim)
/// @}
/// @{
/// `gridDim`: the cubes in the grid.
CUBIST_POSITION_3D(cube_count)
/// @}

/// The warp index: this plane within its cube.
CUBIST_POSITION(plane_pos, plane_pos, flat)
/// `warpSize`: the units in a full plane, from 4 to 64. A cube's last plane may be short.
CUBIST_POSITION(plane_dim, plane_dim, flat)
/// The planes in a cube.
CUBIST_POSITION(plane_count, plane_count, flat)
/// CUDA's lane ID: this unit within its plane.
CUBIST_POSITION(unit_pos_plane, unit_pos_plane, flat)

#undef CUBIST_POSITION_3D
#undef CUBIST_POSITION

}  // namespace cubist
