#pragma once

// Stops a launch in the middle of its cubes, for Ctrl-C. Kernels poll nothing: a signal takes each
// thread out of the generated code, which holds no lock and owns no memory.

#include "cubist/export.hpp"

namespace cubist::cpu {

/// What a stopped launch throws. It is no `std::exception`, which a tuner would blame on a
/// candidate.
struct CUBIST_API Stopped {};

/// While one lives, `stop_launches` ends this thread's launches. Only one thread may have any.
class CUBIST_API StoppableLaunches {
 public:
  StoppableLaunches();
  StoppableLaunches(const StoppableLaunches&) = delete;
  StoppableLaunches& operator=(const StoppableLaunches&) = delete;
  ~StoppableLaunches();
};

/// Ends the launch that is running, and those that follow until a `StoppableLaunches` ends. It is
/// for a signal handler, which must block every other signal.
CUBIST_API void stop_launches();

bool are_launches_stoppable();
/// Calls generated code, on any thread, until it returns or is stopped.
void run_until_stopped(void (*code)(const void* context), const void* context);
void throw_if_stopped();

}  // namespace cubist::cpu
