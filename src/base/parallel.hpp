#pragma once

#include <pthread.h>

#include <cstdint>

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "base/fork.hpp"

namespace cubist::base {

inline constinit ForeignThreads tbb_workers;

/// For a child of `fork`, which would crash as oneTBB detaches its lost workers at exit.
inline void keep_scheduler() {
  [[maybe_unused]] static const auto* const kept = new tbb::task_scheduler_handle(tbb::attach{});
}

/// Calls `work(first, end)` for parts of the range, on oneTBB's threads, and waits.
template <class Work>
void parallel_for(std::uint64_t first, std::uint64_t end, std::uint64_t grain, const Work& work) {
  // A worker may have held one of oneTBB's locks at the fork.
  if (tbb_workers.are_lost()) return work(first, end);
  tbb_workers.note_start();
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, keep_scheduler);
  using Range = tbb::blocked_range<std::uint64_t>;
  // While it waits, this thread must not pick up a task of the user's that needs its locks.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(Range(first, end, grain),
                      [&](const Range& part) { work(part.begin(), part.end()); });
  });
}

}  // namespace cubist::base
