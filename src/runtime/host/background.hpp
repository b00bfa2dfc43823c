#pragma once

// Work that nobody waits for, each piece on a thread of its own.

#include <chrono>
#include <functional>

namespace cubist::runtime {

/// `work` must not throw. It is dropped if the process is exiting, or can start no thread.
void run_in_background(std::function<void()> work);

/// Whether more of it would leave the program a core.
bool has_idle_core();

/// The exit and a fork wait for it, so that it never meets a closed driver or leaves a lock held.
void finish_background_work();
/// The same, for an exit that may have interrupted something that the work needs.
void finish_background_work_within(std::chrono::milliseconds patience);

}  // namespace cubist::runtime
