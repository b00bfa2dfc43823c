#pragma once

#include <bitset>
#include <cstdint>

#include "hal/device.hpp"

namespace cubist::calibration {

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
Behaviours probe(hal::Device& device, const Target& target);

}  // namespace cubist::calibration
