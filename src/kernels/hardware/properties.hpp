#pragma once

// The properties of a target by which kernels choose their algorithms.

#include "cubist/runtime/grid.hpp"
#include "cubist/runtime/stream.hpp"
#include "cubist/target.hpp"

namespace cubist::kernels {

/// The widest load or store of a GPU's unit (128 bits).
inline constexpr int vector_bytes = 16;

inline const Target& target_of(const Stream& stream) { return stream.device().properties().target; }

/// The size of a cube whose units cooperate. Vulkan promises only 128.
inline int usual_units(const Target& target) { return target.max_units >= 256 ? 256 : 128; }

/// `cover`, for such cubes.
inline Grid cover_in_usual_cubes(const Stream& stream, std::uint64_t units) {
  return detail::cover(units, usual_units(target_of(stream)));
}

/// 1 on a target whose plane operations cannot be relied on.
inline int usable_plane_size(const Target& target) {
  return target.supports.planes && target.guarantees.whole_planes ? target.plane_size : 1;
}

/// Whether a plane is one SIMD register of a CPU. Its units should then take consecutive scalars,
/// and caches, not occupancy, hide the latency of memory.
inline bool planes_are_registers(const Target& target) { return target.simd_registers > 0; }

/// GPUs with narrow planes, such as Intel's, give a unit at most 128 registers, where NVIDIA's and
/// AMD's give 255.
inline bool has_few_registers(const DeviceProperties& device) {
  return device.is_gpu && device.target.supports.planes && device.target.plane_size <= 16;
}

/// How many sums a unit can keep beside its operands without spilling.
inline int most_accumulators(const DeviceProperties& device) {
  if (has_few_registers(device)) return 32;
  return device.target.matrix_tiles.registers > 192 ? 128 : 64;
}

/// Whether it emulates a GPU's asynchronous copies, as `check` does to test kernels.
inline bool imitates_a_gpu(const DeviceProperties& device) {
  return !device.is_gpu && device.target.has(Feature::async_copy);
}

/// Whether it is a GPU whose driver does not report its number of multiprocessors (SMs).
inline bool hides_its_size(const DeviceProperties& device) {
  return device.is_gpu && device.multiprocessors == 1;
}

/// The number of multiprocessors or CPU threads, or a guess at it.
inline std::uint64_t processors_of(const DeviceProperties& device) {
  return hides_its_size(device) ? 64 : device.multiprocessors;
}

}  // namespace cubist::kernels
