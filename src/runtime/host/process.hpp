#pragma once

// What may still be used in a child of `fork`, and while the process exits.

#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "base/fork.hpp"
#include "runtime/host/deep.hpp"
#include "runtime/host/open_device.hpp"

namespace cubist::runtime {

/// Until it is set, the checks below cost one load.
inline constinit std::atomic<bool> has_forked_or_is_exiting = false;

[[gnu::cold]] bool is_still_usable(const OpenDevice& device);
[[gnu::cold]] void admit_after_fork_or_exit(OpenDevice& device);

/// Before any call on a device. Throws `ErrorKind::unavailable` if a fork or the exit has left it
/// unusable.
inline void require_usable(OpenDevice& device) {
  if (has_forked_or_is_exiting.load(std::memory_order_relaxed)) admit_after_fork_or_exit(device);
}

/// For destructors, which must leave alone what belongs to such a device.
inline bool is_usable(const OpenDevice* device) {
  return !has_forked_or_is_exiting.load(std::memory_order_relaxed) || device == nullptr ||
         is_still_usable(*device);
}

/// As `std::make_shared`, for an object whose destructor calls the device.
template <class T, class... Arguments>
std::shared_ptr<T> make_shared_on(const OpenDevice& device, Arguments&&... arguments) {
  return {new T{std::forward<Arguments>(arguments)...}, [&device](const T* object) {
            if (is_usable(&device)) call_driver([&] { delete object; });
          }};
}

/// Throws `ErrorKind::unavailable` if a GPU's driver cannot be started, or cannot compile, any
/// more. `doing` completes "cannot ...".
void require_gpu_driver(std::string_view doing);

/// Marks a call that takes other libraries' locks, such as LLVM's or SQLite's, and none of ours.
/// Throws if a fork came during such a call.
class Busy {
 public:
  Busy();

 private:
  base::Watched<std::mutex> mutex_;
  std::scoped_lock<std::mutex> lock_{mutex_};
};

}  // namespace cubist::runtime
