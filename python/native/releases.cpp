#include "releases.hpp"

#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

namespace cubist::python {
namespace {

struct Queue {
  std::mutex mutex;
  std::vector<std::function<void()>> releases;
  bool is_scheduled = false;
  std::atomic<bool> is_empty = true;  ///< For readers without the lock.
};

Queue& queue() {
  static auto& one = *new Queue;  // buffers may be dropped in other destructors of statics
  return one;
}

int run_scheduled(void* /*argument*/) {
  {
    const std::scoped_lock lock(queue().mutex);
    queue().is_scheduled = false;
  }
  release_pending();
  return 0;
}

}  // namespace

void release_later(std::function<void()> release) {
  if (!nb::is_alive()) return;
  const std::scoped_lock lock(queue().mutex);
  queue().releases.push_back(std::move(release));
  queue().is_empty = false;
  if (!queue().is_scheduled) queue().is_scheduled = Py_AddPendingCall(run_scheduled, nullptr) == 0;
}

void release_pending() {
  if (queue().is_empty) return;
  std::vector<std::function<void()>> releases;
  {
    const std::scoped_lock lock(queue().mutex);
    releases.swap(queue().releases);
    queue().is_empty = true;
  }
  for (const auto& release : releases) release();
}

SharedObject share(nb::object object) {
  return {new nb::object(std::move(object)),
          [](const nb::object* held) { release_later([held] { delete held; }); }};
}

}  // namespace cubist::python
