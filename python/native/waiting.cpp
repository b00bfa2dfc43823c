#include "waiting.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "gil.hpp"

namespace cubist::python {

void wait_interruptibly(const Event& event) {
  using Clock = std::chrono::steady_clock;
  constexpr auto spinning = std::chrono::milliseconds(2);
  constexpr auto between_checks = std::chrono::milliseconds(50);
  const auto start = Clock::now();
  for (auto next_check = start + between_checks; !event.is_done();) {
    const auto now = Clock::now();
    // Sleeping adds a hundredth to the wait.
    if (now - start > spinning)
      std::this_thread::sleep_for(std::min<Clock::duration>((now - start) / 100, between_checks));
    if (now < next_check) continue;
    next_check = now + between_checks;
    with_gil([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
  }
}

void sync_interruptibly(const Stream& stream) {
  if (!stream.is_capturing()) wait_interruptibly(stream.record());
  stream.sync();
}

}  // namespace cubist::python
