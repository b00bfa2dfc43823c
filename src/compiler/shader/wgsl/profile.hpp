#pragma once

#include <cstdint>

#include "cubist/target.hpp"

namespace cubist::wgsl {

enum class Dialect : std::uint8_t {
  /// Has a plane barrier, and checks no uniformity.
  wgpu,
  /// The standard's. It needs `enable subgroups`, and proof that a whole cube reaches a barrier.
  chromium,
};

/// What the WGSL of a kernel depends on.
struct Profile {
  Target target;
  Dialect dialect = Dialect::chromium;
  /// Whether every subgroup is known to have `target.plane_size` units. If not, it may have any
  /// multiple of that, and holds as many planes.
  bool planes_are_subgroups = false;
  /// Whether `sync_plane` may stand where only part of a cube arrives.
  bool has_plane_barrier = false;
  bool is_lavapipe = false;  ///< Whose faults the generator steers round.
};

/// The most units in a plane, so that a ballot fits a word.
inline constexpr int max_plane_size = 32;

/// What every implementation of WebGPU can do, and subgroups for a kernel that uses planes.
Profile standard_profile(Dialect dialect);

}  // namespace cubist::wgsl
