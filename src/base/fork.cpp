#include "base/fork.hpp"

#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

namespace cubist::base {
namespace {

struct Locks {
  std::mutex mutex;
  std::unordered_map<void*, bool (*)(void*)> watched;
  // Only a new child changes these, while it has one thread.
  int forks = 0;
  bool was_any_held = false;

  [[nodiscard]] bool is_any_held() const {
    return std::ranges::any_of(watched, [](const auto& lock) { return lock.second(lock.first); });
  }
};

Locks& locks() {
  static auto& all = *new Locks;
  return all;
}

// The parent takes no lock but the list's, so a fork never waits for a kernel or a compiler.
[[gnu::constructor]] void watch_forks() {
  pthread_atfork([] { locks().mutex.lock(); }, [] { locks().mutex.unlock(); },
                 [] {
                   ++locks().forks;
                   locks().was_any_held |= locks().is_any_held();
                   locks().mutex.unlock();
                 });
}

}  // namespace

int forks() { return locks().forks; }
bool forked_under_lock() { return locks().was_any_held; }

void watch_lock(void* mutex, bool (*is_held)(void*)) {
  const std::scoped_lock lock(locks().mutex);
  locks().watched.emplace(mutex, is_held);
}

void forget_lock(void* mutex) {
  const std::scoped_lock lock(locks().mutex);
  locks().watched.erase(mutex);
}

bool any_lock_is_held() {
  const std::unique_lock lock(locks().mutex, std::try_to_lock);
  return !lock || locks().is_any_held();
}

}  // namespace cubist::base
