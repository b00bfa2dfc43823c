#pragma once

// Timing a stream's work for a profiler.

#include <chrono>
#include <memory>
#include <string_view>
#include <vector>

#include "cubist/runtime/profile.hpp"

namespace cubist::runtime {

/// A part of a span that nothing interrupted.
struct Stretch {
  Event start;
  Event end;
};

/// Takes one device's finished spans. Thread-safe.
class SpanSink {
 public:
  using Clock = std::chrono::steady_clock;

  virtual ~SpanSink() = default;

  virtual void add(const Stream& stream, Activity activity, std::string_view name, const Work& work,
                   std::vector<Stretch> stretches) = 0;
  /// What this thread has done since `start`.
  virtual void add_host_time(Activity activity, std::string_view name, Clock::time_point start) = 0;
};

/// Whether a `Span` on this stream would time anything.
bool is_profiled(const Stream& stream);

/// Adds what a stream is given during its life to the device's profile, if there is one. In a
/// capture it marks the commands instead, which each replay then times.
class Span {
 public:
  Span(const Stream& stream, Activity activity, std::string_view name, const Work& work = {});
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span();

  struct Started;

 private:
  std::unique_ptr<Started> started_;
};

/// Stops the clocks of this thread's spans while it lives.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();
};

/// While it lives, this thread's work is the runtime's own, and stays out of profiles.
class Unprofiled {
 public:
  Unprofiled() { ++depth; }
  Unprofiled(const Unprofiled&) = delete;
  Unprofiled& operator=(const Unprofiled&) = delete;
  ~Unprofiled() { --depth; }

  static bool is_active() { return depth > 0; }

 private:
  static inline thread_local int depth = 0;
};

}  // namespace cubist::runtime
