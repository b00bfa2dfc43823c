#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/fork.hpp"
#include "cubist/runtime/profile.hpp"
#include "runtime/profile/report.hpp"
#include "runtime/streams/span.hpp"

namespace cubist::runtime {

/// What one device has done, and when. It is never destroyed. Thread-safe.
class Profiler final : public SpanSink {
 public:
  /// Throws if the file cannot be written.
  explicit Profiler(std::string file);

  /// The first call measures the roofline and arranges the report at exit.
  void start(const Device& device);

  void add(const Stream& stream, Activity activity, std::string_view name, const Work& work,
           std::vector<Stretch> stretches) override;
  void add_host_time(Activity activity, std::string_view name, Clock::time_point start) override;

  [[nodiscard]] const std::string& file() const { return file_; }
  /// Waits for all that has been added.
  DeviceProfile profile();

 private:
  /// The calls of one row that were given their work.
  struct KnownWork {
    Work work;
    double seconds = 0;
    double least_seconds = 0;
  };
  struct Pending {
    TraceBar bar;
    std::vector<Stretch> stretches;
  };

  std::size_t row_of(Activity activity, std::string_view name);
  std::size_t track_of(const void* owner, const char* kind);
  void settle_first_pending();
  /// The bars of one call.
  void count(const std::vector<TraceBar>& bars);

  std::string file_;
  std::once_flag started_;
  base::Watched<std::mutex> mutex_;
  DeviceProfile profile_;
  std::vector<KnownWork> known_work_;
  std::map<std::pair<Activity, std::string>, std::size_t> rows_;
  std::map<const void*, std::size_t> tracks_;
  std::deque<Pending> pending_;
  /// A recent event and its time. CUDA gives the time between two events as a `float`.
  std::optional<Event> anchor_;
  double anchor_seconds_ = 0;
};

/// Null if the device has no profile.
Profiler* profiler_of(const Device& device);

}  // namespace cubist::runtime
