#pragma once

// Hands a launch's cubes to threads.

#include <atomic>
#include <cstdint>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "base/parallel.hpp"

namespace cubist::cpu {

/// How long a kernel's cubes have lately taken. Thread-safe.
class CubeTime {
 public:
  [[nodiscard]] double seconds() const { return seconds_.load(std::memory_order_relaxed); }
  /// Rises at once and falls slowly: too few threads cost more than too many.
  void note(double seconds_each);

 private:
  std::atomic<double> seconds_ = 20e-6;
};

using CubeRun = llvm::function_ref<void(std::uint64_t first, std::uint64_t end)>;

/// Calls `run` for ranges that cover the cubes, on the team's threads, and waits. Work that would
/// be over before they could start stays on this thread.
void run_cubes(base::Team& team, std::uint64_t count, CubeTime& time, CubeRun run);

}  // namespace cubist::cpu
