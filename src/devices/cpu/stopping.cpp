#include "devices/cpu/stopping.hpp"

#include <pthread.h>

#include <atomic>
#include <csetjmp>
#include <csignal>

namespace cubist::cpu {
namespace {

/// It is ignored by default, so one that comes late does no harm.
constexpr int stop_signal = SIGURG;

/// A thread that runs cubes. None is ever freed, so that a signal handler may go through them.
struct Runner {
  pthread_t thread = pthread_self();
  Runner* next = nullptr;
  std::atomic<bool> is_in_kernel = false;
  sigjmp_buf landing{};
};

std::atomic<Runner*> runners = nullptr;
std::atomic<int> scopes = 0;
std::atomic<pthread_t> stoppable_thread;
std::atomic<bool> is_stopping = false;
std::atomic<bool> has_signal = false;
struct sigaction users_action;

Runner& this_runner() {
  thread_local Runner* own = nullptr;
  if (own == nullptr) {
    own = new Runner{.next = runners};
    while (!runners.compare_exchange_weak(own->next, own)) {
    }
  }
  return *own;
}

// A `thread_local` of a loaded library may allocate, which a signal handler must not.
void leave_kernel(int /*signal*/) {
  for (Runner* each = runners; each != nullptr; each = each->next) {
    if (pthread_equal(each->thread, pthread_self()) != 0 && each->is_in_kernel.exchange(false))
      siglongjmp(each->landing, 1);
  }
}

}  // namespace

StoppableLaunches::StoppableLaunches() {
  stoppable_thread = pthread_self();
  if (scopes == 0) is_stopping = false;
  ++scopes;
}

StoppableLaunches::~StoppableLaunches() {
  --scopes;
  if (!is_stopping) return;
  is_stopping = false;
  if (has_signal.exchange(false)) sigaction(stop_signal, &users_action, nullptr);
}

void stop_launches() {
  if (scopes == 0) return;
  if (!has_signal.exchange(true)) {
    struct sigaction action{};
    action.sa_handler = leave_kernel;
    // The jump then leaves the thread's mask as it was, with no system call to save it.
    action.sa_flags = SA_NODEFER | SA_RESTART;
    sigaction(stop_signal, &action, &users_action);
  }
  is_stopping = true;
  for (const Runner* each = runners; each != nullptr; each = each->next) {
    if (each->is_in_kernel) pthread_kill(each->thread, stop_signal);
  }
}

bool are_launches_stoppable() {
  return scopes != 0 && pthread_equal(stoppable_thread, pthread_self()) != 0;
}

void run_until_stopped(void (*code)(const void*), const void* context) {
  Runner& runner = this_runner();
  if (sigsetjmp(runner.landing, 0) != 0) return;
  // In this order, either this thread sees the request, or the requester sees this thread.
  runner.is_in_kernel = true;
  if (!is_stopping) code(context);
  runner.is_in_kernel.store(false, std::memory_order_release);
}

void throw_if_stopped() {
  if (is_stopping) throw Stopped{};  // NOLINT(bugprone-std-exception-baseclass)
}

}  // namespace cubist::cpu
