#include "runtime/host/background.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <utility>

#include "base/cores.hpp"
#include "hal/gpu_drivers.hpp"

namespace cubist::runtime {
namespace {

// NOLINTBEGIN(*-non-const-global-variables)
std::atomic<int> running = 0;
thread_local bool is_in_background = false;
// NOLINTEND(*-non-const-global-variables)

void end_one() {
  --running;
  running.notify_all();
}

}  // namespace

void run_in_background(std::function<void()> work) {
  [[maybe_unused]] static const int registered =
      pthread_atfork(finish_background_work, nullptr, [] { running = 0; });
  ++running;
  if (hal::are_drivers_exiting) return end_one();
  try {
    std::thread([work = std::move(work)]() mutable {
      is_in_background = true;
      std::exchange(work, nullptr)();
      end_one();
    }).detach();
  } catch (const std::system_error&) {
    end_one();
  }
}

bool has_idle_core() { return running < std::max(base::usable_cores() - 1, 1); }

void finish_background_work() {
  if (is_in_background) return;
  for (int count = running; count != 0; count = running) running.wait(count);
}

void finish_background_work_within(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!is_in_background && running != 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace cubist::runtime
