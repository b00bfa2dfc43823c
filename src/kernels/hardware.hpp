#pragma once

// The properties of a target by which kernels choose their algorithms.

#include "cubist/runtime/stream.hpp"
#include "cubist/target.hpp"

namespace cubist::kernels {

/// The widest access that a unit of a GPU makes at once.
inline constexpr int vector_bytes = 16;

inline const Target& target_of(const Stream& stream) { return stream.device().properties().target; }

/// 1 where units cannot count on their plane.
inline int usable_plane_size(const Target& target) {
  return target.supports.planes && target.guarantees.whole_planes ? target.plane_size : 1;
}

/// Whether a plane is one SIMD register of a CPU. Its units should then take single neighbouring
/// elements, and it has caches, rather than other planes, to hide the wait for memory.
inline bool planes_are_registers(const Target& target) { return target.simd_registers > 0; }

/// WebGPU runs on a GPU's graphics queue, where much less shared memory is open to the cubes that
/// run side by side.
inline bool shared_memory_is_scarce(const Target& target) { return target.backend == "webgpu"; }

}  // namespace cubist::kernels
