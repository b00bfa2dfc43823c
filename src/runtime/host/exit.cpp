#include "runtime/host/exit.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <iostream>
#include <thread>
#include <vector>

#include "cubist/error.hpp"
#include "hal/gpu_drivers.hpp"
#include "runtime/host/background.hpp"
#include "runtime/host/messages.hpp"
#include "runtime/host/process.hpp"

// glibc's way to register a `thread_local`'s destructor, which late_destructors.cpp does not delay.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" int __cxa_thread_atexit_impl(void (*destroy)(void*), void* object, void* library);
extern "C" [[gnu::visibility("hidden")]] void* __dso_handle;
// NOLINTEND(readability-identifier-naming)

namespace cubist::runtime {
namespace {

/// For an exit that may be the way out of a hang: a watchdog's, or a signal handler's.
constexpr std::chrono::seconds patience(3);

struct Exit {
  base::Watched<std::mutex> mutex;
  std::vector<OpenDevice*> unsynced;
  int unsynced_in = 0;  ///< A count of forks. What the parent queued is the parent's to report.
  std::atomic<std::thread::id> thread;
};

Exit& state() {
  static auto& one = *new Exit;
  return one;
}

thread_local bool is_syncing = false;  // NOLINT(*-non-const-global-variables)

/// Whether a launch had failed. Each sync throws one report.
bool report_failures(OpenDevice& device) {
  for (bool has_failed = false;; has_failed = true) {
    try {
      device.sync();
      return has_failed;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::check_failed || error.kind() == ErrorKind::limit_exceeded) {
        say("cubist: error, found at exit: " + std::string(error.what()) + "\n");
        continue;
      }
      // The program may have been told already, and have gone on without the device.
      if (error.kind() == ErrorKind::device_lost) warn(device.options(), error.what());
      return has_failed;
    }
  }
}

std::vector<OpenDevice*> take_unsynced() {
  const std::scoped_lock lock(state().mutex);
  if (state().unsynced_in != base::forks()) return {};
  return std::exchange(state().unsynced, {});
}

/// After `pthread_exit` in `main`, glibc counts no thread, and the next one to end would call
/// `exit(0)` a second time. One that never ends prevents that.
void keep_one_thread() {
  if (static int started_in = -1; std::exchange(started_in, base::forks()) == base::forks()) return;
  std::thread([] {
    while (true) pause();
  }).detach();
}

/// On a thread of its own, since the one that exits may be capturing, recording, or inside a call
/// that a signal interrupted.
bool has_failed_launches(const std::vector<OpenDevice*>& devices, bool may_hang) {
  keep_one_thread();
  std::packaged_task<bool()> task([devices] {
    is_syncing = true;
    bool has_failed = false;
    for (OpenDevice* device : devices) has_failed |= report_failures(*device);
    return has_failed;
  });
  std::future<bool> result = task.get_future();
  std::thread thread(std::move(task));
  if (may_hang && result.wait_for(patience) == std::future_status::timeout) {
    thread.detach();
    say("cubist: warning: exiting while a device is busy; its prints and reports are lost\n");
    return false;
  }
  thread.join();
  return result.get();
}

void sync_devices(int status, void* /*context*/) {
  state().thread = std::this_thread::get_id();
  hal::are_drivers_exiting = true;
  has_forked_or_is_exiting = true;
  if (status != 0 || base::any_lock_is_held()) {
    finish_background_work_within(patience);
  } else {
    finish_background_work();
  }
  if (base::forked_under_lock()) return;
  const std::vector<OpenDevice*> devices = take_unsynced();
  if (devices.empty()) return;
  try {
    // glibc goes on with the remaining handlers, under the new status.
    if (has_failed_launches(devices, status != 0 || base::any_lock_is_held()) && status == 0)
      std::exit(EXIT_FAILURE);
  } catch (const std::exception& error) {
    say("cubist: warning: cannot wait for the devices at exit: " + std::string(error.what()) +
        "\n");
  }
}

void end_forked_child(int status, void* /*context*/) {
  if (!hal::gpu_driver_threads.are_lost()) return;
  std::cout.flush();
  std::fflush(nullptr);
  std::_Exit(status);
}

/// Handlers run from the last registered on, and drivers add theirs whenever they first compile.
/// But `exit` starts with its thread's `thread_local`s, so one that is added from there runs first.
/// That serves the thread which loaded the library.
[[gnu::constructor]] void run_before_the_drivers_handlers() {
  __cxa_thread_atexit_impl([](void* /*object*/) { on_exit(sync_devices, nullptr); }, nullptr,
                           &__dso_handle);
}

}  // namespace

void prepare_for_exit(OpenDevice& device) {
  // This runs just before the handlers that the driver added as it started. After those, CUDA fails
  // every call, and a call of NVIDIA's Vulkan driver may crash.
  if (device.backend().properties().is_gpu)
    on_exit([](int /*status*/, void* self) { static_cast<OpenDevice*>(self)->close(); }, &device);
  // In a child of `fork`, those of Vulkan's drivers crash, and NVIDIA's then hangs the parent.
  if (device.backend().traits().crashes_in_forked_exit) on_exit(end_forked_child, nullptr);
  sync_at_exit(device);
}

void sync_at_exit(OpenDevice& device) {
  // Another thread could add handlers for ever.
  if (hal::are_drivers_exiting && state().thread != std::this_thread::get_id()) return;
  const std::scoped_lock lock(state().mutex);
  std::vector<OpenDevice*>& unsynced = state().unsynced;
  if (std::exchange(state().unsynced_in, base::forks()) != base::forks()) unsynced.clear();
  if (std::ranges::count(unsynced, &device) != 0) return;
  unsynced.push_back(&device);
  // During the exit, this runs as soon as the current destructor has returned.
  on_exit(sync_devices, nullptr);
}

void keep_exit_sync_first() { on_exit(sync_devices, nullptr); }

bool is_syncing_at_exit() { return is_syncing; }

}  // namespace cubist::runtime
