#pragma once

#include <cstdint>

#include "compiler/shader/profile.hpp"

namespace cubist::wgsl {

enum class Dialect : std::uint8_t {
  /// Has a plane barrier, and checks no uniformity.
  wgpu,
  /// The standard's. It needs `enable subgroups`, and proof that a whole cube reaches a barrier.
  chromium,
};

/// What the WGSL of a kernel depends on.
struct Profile : shader::Profile {
  Dialect dialect = Dialect::chromium;
};

/// The most units in a plane, so that a ballot fits a word.
inline constexpr int max_plane_size = 32;

/// What every implementation of WebGPU can do, and subgroups for a kernel that uses planes. It
/// has the workarounds for an unknown driver.
Profile standard_profile(Dialect dialect);

}  // namespace cubist::wgsl
