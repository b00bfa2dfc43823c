#pragma once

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

// Each of these five also has _x, _y and _z forms. Flat positions run x fastest.

/// `cube_pos() * cube_dim() + unit_pos()`.
CUBIST_POSITION_3D(absolute_pos)
/// This unit within its cube.
CUBIST_POSITION_3D(unit_pos)
/// This cube within the grid.
CUBIST_POSITION_3D(cube_pos)
/// The units in a cube.
CUBIST_POSITION_3D(cube_dim)
/// The cubes in the grid.
CUBIST_POSITION_3D(cube_count)

/// This plane within its cube.
CUBIST_POSITION(plane_pos, plane_pos, flat)
/// The units in a full plane. A cube's last plane may be short.
CUBIST_POSITION(plane_dim, plane_dim, flat)
/// The planes in a cube.
CUBIST_POSITION(plane_count, plane_count, flat)
/// This unit within its plane.
CUBIST_POSITION(unit_pos_plane, unit_pos_plane, flat)

#undef CUBIST_POSITION_3D
#undef CUBIST_POSITION

}  // namespace cubist
