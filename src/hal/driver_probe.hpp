#pragma once

// Vulkan and WebGPU leave much of their arithmetic to the driver, so a device measures it as it
// opens.

#include <bitset>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "hal/device.hpp"

namespace cubist::hal {

/// What a driver may do right. `CUBIST_DRIVER_BEHAVIOUR` has the same names.
enum class Behaviour : std::uint8_t {
  runs_kernels,
  long_loops,
  rounds_to_nearest,
  consecutive_planes,
  strict_arithmetic,
  special_values,
  f32_subnormals,
  f64_subnormals,
  fused_fma,
  exact_division,
  exact_flex32,
};

/// At first it has them all.
class Behaviours {
 public:
  [[nodiscard]] bool has(Behaviour which) const { return !lacking_[static_cast<int>(which)]; }
  void set(Behaviour which, bool holds) { lacking_[static_cast<int>(which)] = !holds; }
  void operator&=(Behaviours other) { lacking_ |= other.lacking_; }

 private:
  std::bitset<32> lacking_;
};

/// Runs a kernel on the device, which must compile it for `target`, and compares with the host.
Behaviours probe(Device& device, const Target& target);

/// Gives `target`, for which the device compiles, the features `fused_fma` and `exact_division` if
/// the driver has them, and takes away each guarantee that it breaks. Throws
/// `ErrorKind::unavailable` for a fault that has no workaround.
void calibrate(Device& device, Target& target, const DeviceOptions& options);

/// Throws `ErrorKind::unavailable` for a version of lavapipe that `calibrate` is known to refuse,
/// so that it need not be opened to be listed as absent. `driver` holds "Mesa 22.3.6" or the like.
void require_usable_lavapipe(const std::string& name, std::string_view driver);

/// Keeps 64-bit types from lavapipe where its compiler overruns its stack on them.
void avoid_lavapipe_crashes(Target& target);

/// What `measure` gave for this driver and target, in this process or, through the disk cache, in
/// an earlier one. An empty result means that no kernel ran, and is not kept. Defined in
/// src/runtime/cache/measurements.cpp.
std::string measured_once(const DeviceOptions& options, std::string_view what,
                          const std::string& identity, const Target& target,
                          const std::function<std::string()>& measure);

}  // namespace cubist::hal
