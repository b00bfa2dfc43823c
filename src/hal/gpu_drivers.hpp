#pragma once

// What the backends must allow for in the GPU drivers that they load.

#include <atomic>
#include <string_view>

#include "base/fork.hpp"
#include "compiler/workarounds/workarounds.hpp"

namespace cubist::hal {

/// Of all GPU drivers together, since those of two backends may share a library.
inline constinit base::ForeignThreads gpu_driver_threads;

/// Set when the process starts its exit handlers, among which drivers destroy their compilers.
inline constinit std::atomic<bool> are_drivers_exiting = false;
/// Throws `ErrorKind::unavailable` from then on. `doing` completes "cannot ...".
void require_drivers_compiler(std::string_view doing);

/// Of one kernel on a software driver, which compiles it only when it first runs.
class FirstRun {
 public:
  /// Before each run.
  void admit(std::string_view kernel) const {
    if (!is_over_.load(std::memory_order_relaxed)) admit_first(kernel);
  }

 private:
  void admit_first(std::string_view kernel) const;

  mutable std::atomic<bool> is_over_ = false;
};

/// Throws `ErrorKind::unavailable` for a device that a limit on file sizes would crash.
void require_room_under_file_limit(Workarounds workarounds);

/// False if the system shows no GPU at all. Loading the drivers only to learn that would take a
/// tenth of a second, and as many megabytes as the rest of Cubist.
bool may_have_a_gpu();

/// Call it before loading Vulkan's. It turns off Mesa's layer for choosing a desktop's GPU where
/// there is no desktop, as that would complain on standard error. This sets `NODEVICE_SELECT`.
void quieten_gpu_drivers();

}  // namespace cubist::hal
