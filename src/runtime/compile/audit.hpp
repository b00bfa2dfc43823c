#pragma once

#include <chrono>
#include <mutex>

#include "base/fork.hpp"
#include "runtime/compile/kernel_function.hpp"
#include "runtime/compile/watched_statics.hpp"

namespace cubist::runtime {

/// Keeps a kernel whose code can see more than its arguments from running on a stale recording.
/// Thread-safe.
///
/// It records the kernel again whenever a static variable that the code refers to has changed.
/// For the state that it cannot watch, it also does so at the first launches, and then in a small
/// share of the host's time.
class Audit {
 public:
  Audit(trace::Record record, const Target& target, const trace::HostCode& code,
        bool is_at_every_launch);
  Audit(const Audit&) = delete;
  Audit& operator=(const Audit&) = delete;
  ~Audit();

  /// Throws if the kernel now records differently.
  void before_launch(const KernelFunction& function);

 private:
  void record_again(const KernelFunction& function);

  trace::Record record_;
  const Target& target_;
  bool is_at_every_launch_;
  base::Watched<std::mutex> mutex_;
  WatchedStatics statics_;
  int audits_ = 0;
  std::chrono::nanoseconds least_cost_ = std::chrono::hours(1);
  std::chrono::nanoseconds due_{};
};

}  // namespace cubist::runtime
