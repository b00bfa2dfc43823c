#pragma once

// Querying an event may submit the work before it, which takes the driver's stack.

#include "hal/queue.hpp"
#include "runtime/host/deep.hpp"

namespace cubist::runtime {

inline void wait_for(hal::Event& event) {
  call_driver([&] { event.wait(); });
}

inline bool has_happened(hal::Event& event) {
  bool is_done = false;
  call_driver([&] { is_done = event.is_done(); });
  return is_done;
}

}  // namespace cubist::runtime
