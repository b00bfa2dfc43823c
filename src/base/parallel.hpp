#pragma once

#include <pthread.h>

#include <cstdint>

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "base/cores.hpp"
#include "base/fork.hpp"

namespace cubist::base {

inline constinit ForeignThreads tbb_workers;

/// For a child of `fork`, which would crash as oneTBB detaches its lost workers at exit.
inline void keep_scheduler() {
  [[maybe_unused]] static const auto* const kept = new tbb::task_scheduler_handle(tbb::attach{});
}

/// At most some number of oneTBB's threads, and no more than the caller's own arena has.
class Team {
 public:
  explicit Team(int threads) : threads_(threads), arena_(threads) {}

  /// Calls `work(first, end)` for parts of the range, and waits.
  template <class Work>
  void parallel_for(std::uint64_t first, std::uint64_t end, std::uint64_t grain, const Work& work) {
    // A worker may have held one of oneTBB's locks at the fork.
    if (threads_ == 1 || tbb_workers.are_lost()) return work(first, end);
    tbb_workers.note_start();
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, keep_scheduler);
    using Range = tbb::blocked_range<std::uint64_t>;
    const auto share = [&] {
      // While it waits, this thread must not pick up a task of the user's that needs its locks.
      tbb::this_task_arena::isolate([&] {
        tbb::parallel_for(Range(first, end, grain),
                          [&](const Range& part) { work(part.begin(), part.end()); });
      });
    };
    threads_ < tbb::this_task_arena::max_concurrency() ? arena_.execute(share) : share();
  }

 private:
  int threads_;
  tbb::task_arena arena_;  ///< It starts at its first use.
};

/// One thread for each usable core.
inline Team& all_cores() {
  static Team& team = *new Team(usable_cores());
  return team;
}

}  // namespace cubist::base
