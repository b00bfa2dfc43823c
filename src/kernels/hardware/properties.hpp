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

/// Whether it has a GPU's asynchronous copies in software, which serves only to examine kernels.
inline bool imitates_a_gpu(const DeviceProperties& device) {
  return !device.is_gpu && device.target.has(Feature::async_copy);
}

/// Whether it is a GPU whose driver does not tell how many multiprocessors it has.
inline bool hides_its_size(const DeviceProperties& device) {
  return device.is_gpu && device.multiprocessors == 1;
}

/// How many cubes can run side by side, at least.
inline std::uint64_t processors_of(const DeviceProperties& device) {
  return hides_its_size(device) ? 64 : device.multiprocessors;
}

}  // namespace cubist::kernels
