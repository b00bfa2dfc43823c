#include "runtime/host/process.hpp"

#include <pthread.h>

#include <string>

#include "cubist/error.hpp"
#include "hal/gpu_drivers.hpp"
#include "runtime/host/exit.hpp"

namespace cubist::runtime {
namespace {

[[gnu::constructor]] void notice_forks() {
  pthread_atfork(nullptr, nullptr, [] { has_forked_or_is_exiting = true; });
}

void require_quiet_fork() {
  if (!base::forked_under_lock()) return;
  throw Error(ErrorKind::unavailable,
              "cannot use Cubist in this child of fork(), as a thread was inside one of its calls "
              "at the fork: start the child with exec, as Python's 'spawn' does");
}

[[noreturn]] void reject_inherited_driver(std::string_view doing) {
  throw Error(ErrorKind::unavailable,
              "cannot " + std::string(doing) +
                  " in this child of fork(), as the parent had started a GPU driver, which does "
                  "not survive a fork: start the child with exec, as Python's 'spawn' does");
}

bool survived_fork(const OpenDevice& device) {
  return !base::forked_under_lock() &&
         (device.backend().traits().is_immediate || !hal::gpu_driver_threads.are_lost());
}

}  // namespace

bool is_still_usable(const OpenDevice& device) {
  return survived_fork(device) && !device.is_closed();
}

void admit_after_fork_or_exit(OpenDevice& device) {
  require_quiet_fork();
  if (!survived_fork(device)) reject_inherited_driver("use " + device.backend().properties().name);
  if (device.is_closed()) {
    throw Error(ErrorKind::unavailable,
                "cannot use " + device.backend().properties().name +
                    " while the process exits, in the destructor of a global that is older than "
                    "the device, as its driver has shut down: do that work before main returns");
  }
  sync_at_exit(device);
}

void require_gpu_driver(std::string_view doing) {
  if (hal::gpu_driver_threads.are_lost()) reject_inherited_driver(doing);
  hal::require_drivers_compiler(doing);
}

Busy::Busy() { require_quiet_fork(); }

}  // namespace cubist::runtime
