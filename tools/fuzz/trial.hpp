#pragma once

// Trying kernels on a driver that may crash or hang.

#include <chrono>
#include <optional>
#include <string>

#include "fuzz/compare.hpp"

namespace cubist::fuzz {

/// A device, and `check` with planes of the same size.
struct Trial {
  Device reference;
  Device device;
  std::chrono::seconds patience;  ///< A kernel that takes longer ends the process.

  /// Only what the device supports and guarantees.
  [[nodiscard]] Kernel kernel_for(std::uint64_t seed, Edition edition = Edition::latest) const;
  /// As `compare`. If the process ends meanwhile, it prints the kernel first.
  [[nodiscard]] std::optional<Failure> attempt(const Kernel& kernel) const;
  /// The failure and the source of the smallest kernel that is found before the deadline.
  [[nodiscard]] std::string reproducer(const Kernel& kernel,
                                       std::chrono::steady_clock::time_point deadline =
                                           std::chrono::steady_clock::time_point::max()) const;
};

}  // namespace cubist::fuzz
