#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <cubist/runtime/device.hpp>
#include <cubist/runtime/grid.hpp>

namespace cubist::bench {

/// A kernel of `inputs/gpu_style.cl` with its arguments, on PoCL.
class PoclKernel {
 public:
  /// PoCL works in the caller's memory, so `out` holds the result after each run. Throws `Skipped`
  /// if PoCL is not installed.
  PoclKernel(const Device& beside, const std::string& name, std::span<std::byte> in,
             std::span<std::byte> out, std::uint32_t n);

  /// Launches it and waits.
  void run(const Grid& grid) const;

 private:
  std::shared_ptr<void> in_;
  std::shared_ptr<void> out_;
  std::shared_ptr<void> kernel_;
  void* queue_;
};

}  // namespace cubist::bench
