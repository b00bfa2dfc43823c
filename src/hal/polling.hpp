#pragma once

#include <chrono>

namespace cubist::hal {

/// Asks until the work is done, but only for a moment. It goes before a wait in a GPU's driver,
/// from which a thread wakes tens of microseconds late.
template <class IsDone>
void poll_briefly(const IsDone& is_done) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
  while (!is_done() && std::chrono::steady_clock::now() < until) {
  }
}

}  // namespace cubist::hal
