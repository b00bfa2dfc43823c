#pragma once

#include <string>

#include "compiler/workarounds/workarounds.hpp"
#include "cubist/target.hpp"

namespace cubist::shader {

/// What a shading language can express on one device. This alone decides the passes that run, none
/// of which knows a language or a driver.
struct Profile {
  Target target;
  Workarounds workarounds;

  /// Whether each buffer and array has one element type, and is atomic or not as a whole.
  bool has_typed_memory = false;
  /// Whether each binding is a whole number of 16-byte vectors. An exported kernel's need not be.
  bool has_padded_bindings = false;
  /// Whether shared arrays may overlap, and be seen as several types.
  bool aliases_shared_memory = false;
  /// Whether shared memory has the target's 64-bit atomics too. On Intel's GPUs it does not.
  bool has_wide_shared_atomics = true;
  /// Whether every integer instruction takes 8 and 16 bits. If not, only accesses have them.
  bool has_narrow_arithmetic = false;
  /// Whether the code can forbid the driver to rewrite float arithmetic.
  bool has_exact_float_operations = false;
  /// Whether every subgroup is known to have `target.plane_size` units. If not, it may have any
  /// multiple of that, and holds as many planes.
  bool planes_are_subgroups = false;
  /// Whether subgroups reduce and scan 32-bit integers.
  bool has_plane_arithmetic = false;
  /// Whether each loop is given a counter that ends it, which keeps the driver from unrolling it.
  bool bounds_its_loops = false;
  /// Whether `sync_plane` may stand where only part of a cube arrives.
  bool has_plane_barrier = false;
};

/// What Vulkan and WebGPU both promise of every device. It has no plane size or limit on units.
Target least_target(std::string backend, std::string architecture);

inline constexpr std::uint32_t nvidia_vendor = 0x10DE;

/// Adds what the vendor's instructions have in all of its GPUs, under any driver.
void offer_vendors_features(Profile& profile, std::uint32_t vendor);

/// For a device that takes every width, as Vulkan's `maintenance9` says; unless its driver cannot
/// be trusted with them.
void offer_narrow_arithmetic(Profile& profile);

/// Takes the 64-bit types from a driver that crashes on them. The plane size must be set.
void withhold_crashing_types(Profile& profile);

}  // namespace cubist::shader
