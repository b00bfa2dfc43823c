#pragma once

// What a child of `fork` cannot use. It has only the thread that forked, so a pool of threads
// stays empty there, and a lock that another thread held stays locked.

#include <atomic>

namespace cubist::base {

/// The number of forks in this process's ancestry.
int forks();

/// Threads of another library's, which it starts once.
class ForeignThreads {
 public:
  void note_start() {
    if (int never = -1; started_in_ == never) started_in_.compare_exchange_strong(never, forks());
  }
  /// Whether they were started before a fork.
  [[nodiscard]] bool are_lost() const { return started_in_ >= 0 && started_in_ != forks(); }

 private:
  std::atomic<int> started_in_ = -1;
};

void watch_lock(void* mutex, bool (*is_held)(void*));
void forget_lock(void* mutex);

/// A mutex that the two functions below know of. Locking it costs nothing more.
template <class Mutex>
class Watched : public Mutex {
 public:
  Watched() {
    watch_lock(this, [](void* self) {
      auto& mutex = *static_cast<Watched*>(self);
      if (!mutex.try_lock()) return true;
      mutex.unlock();
      return false;
    });
  }
  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;
  ~Watched() { forget_lock(this); }
};

bool any_lock_is_held();
/// Whether one was held at a fork. What it guards may then be half changed.
bool forked_under_lock();

}  // namespace cubist::base
