#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>

#include "base/fork.hpp"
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
  [[nodiscard]] bool is_empty() const { return count_.load(std::memory_order_relaxed) == 0; }

 private:
  struct Entry {
    std::shared_ptr<hal::Event> event;
    std::shared_ptr<void> thing;
    std::size_t bytes = 0;
  };

  mutable base::Watched<std::mutex> mutex_;
  std::deque<Entry> entries_;
  std::size_t bytes_ = 0;
  std::atomic<std::size_t> count_ = 0;  ///< Of the entries, for readers without the lock.
};

}  // namespace cubist::runtime
