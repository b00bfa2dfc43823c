#pragma once

#include <cstddef>

#include "cubist/target.hpp"

namespace cubist::vulkan {

/// The execution modes that a device takes for floats of one width.
struct FloatControls {
  bool keeps_subnormals = false;
  bool keeps_special_values = false;
  bool rounds_to_even = false;
};

/// All that the generator knows of a device.
struct Processor {
  Target target;
  std::size_t max_push_bytes = 128;
  FloatControls f16{};
  FloatControls f32{};
  FloatControls f64{};
  bool aliases_shared_memory = false;  ///< `VK_KHR_workgroup_memory_explicit_layout`.
  bool has_fma_instruction = false;    ///< `VK_KHR_shader_fma`.
  /// Not NVIDIA's driver, which may put a reduction under the guard of a load beside it.
  bool reduces_planes = false;
  /// Whether every subgroup has `target.plane_size` units. If not, it may hold several planes.
  bool planes_are_subgroups = true;
  bool is_lavapipe = false;  ///< Whose faults the generator steers round.
};

struct Report;
Processor processor_of(const Report& report);

}  // namespace cubist::vulkan
