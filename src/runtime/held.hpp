#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>

#include "hal/queue.hpp"

namespace cubist::runtime {

/// Keeps things alive until the device has finished with them. Thread-safe; no lock is held when
/// one is destroyed.
class Held {
 public:
  void add(std::shared_ptr<hal::Event> event, std::shared_ptr<void> thing, std::size_t bytes = 0);
  /// Lets go of what is done, from the oldest on; and waits while there are more than `most_bytes`.
  void collect(std::size_t most_bytes = SIZE_MAX);
  /// The same without the order, and without waiting.
  void collect_all();
  [[nodiscard]] std::size_t bytes() const;

 private:
  struct Entry {
    std::shared_ptr<hal::Event> event;
    std::shared_ptr<void> thing;
    std::size_t bytes = 0;
  };

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace cubist::runtime
