#include "runtime/profile/profiler.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <exception>

#include "cubist/error.hpp"
#include "runtime/host/deep.hpp"
#include "runtime/host/files.hpp"
#include "runtime/host/messages.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"
#include "runtime/streams/events.hpp"

namespace cubist::runtime {
namespace {

using detail::RuntimeAccess;

/// About what a trace viewer can open. The table goes on counting.
constexpr std::size_t most_bars = 1'000'000;
/// Past this many unfinished spans, the host waits for the oldest.
constexpr std::size_t most_pending = 512;
constexpr double anchor_life_seconds = 0.1;

double seconds_of(Profiler::Clock::time_point time) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

/// Not `Event::sync`, which may throw a report that is meant for the program.
void wait_quietly(const Event& event) { wait_for(*RuntimeAccess::state(event)->event); }

void require_written(const std::string& file, std::error_code failure) {
  if (!failure) return;
  throw Error(ErrorKind::invalid_argument,
              "cannot write the profile '" + file + "' (CUBIST_PROFILE): " + failure.message());
}

/// All profiled devices of the process. Several may share one file.
class Profilers {
 public:
  static Profilers& all() {
    static auto& profilers = *new Profilers;
    return profilers;
  }

  void add(Profiler& profiler) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(reporter_, getpid()) != getpid()) profilers_.clear();  // the parent's
    profilers_.push_back(&profiler);
    is_due_ = true;
    // Once for each device, since the last handler runs first: before any driver's own.
    on_exit([](int /*status*/, void* /*context*/) { all().report_at_exit(); }, nullptr);
  }

  std::vector<DeviceProfile> write(const std::string& file) {
    const std::scoped_lock lock(mutex_);
    std::vector<DeviceProfile> profiles;
    for (Profiler* profiler : profilers_) {
      if (profiler->file() == file) profiles.push_back(profiler->profile());
    }
    deep([&] { require_written(file, replace_file(file, trace_of(profiles))); });
    return profiles;
  }

 private:
  void report_at_exit() {
    if (reporter_ != getpid() || !std::exchange(is_due_, false)) return;
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> files;
    for (const Profiler* profiler : profilers_) {
      if (std::ranges::count(files, profiler->file()) == 0) files.push_back(profiler->file());
    }
    for (const std::string& file : files) {
      try {
        for (const DeviceProfile& profile : write(file)) {
          if (profile.is_quiet) continue;
          say(table_of(profile) + "  the trace is in " + file + "\n");
        }
      } catch (const Error& error) {
        say("cubist: warning: " + std::string(error.what()) + "\n");
      }
    }
  }

  base::Watched<std::recursive_mutex> mutex_;
  std::vector<Profiler*> profilers_;
  pid_t reporter_ = getpid();
  bool is_due_ = false;
};

Profiler& required_profiler(const Device& device) {
  if (Profiler* profiler = profiler_of(device)) return *profiler;
  throw Error(ErrorKind::invalid_argument,
              device.properties().name +
                  " has no profile: name a file in CUBIST_PROFILE or in profile_file");
}

}  // namespace

Profiler::Profiler(std::string file) : file_(std::move(file)) {
  if (const std::size_t mark = file_.find("%p"); mark != std::string::npos) {
    file_.replace(mark, 2, std::to_string(getpid()));
  }
  require_written(file_, probe_file(file_));
}

void Profiler::start(const Device& device) {
  std::call_once(started_, [&] {
    profile_.device = device.properties().name + " (" + device.properties().description + ")";
    profile_.is_quiet = RuntimeAccess::state(device).options().log == LogLevel::off;
    // Now, as later it would disturb what is measured, and at exit nothing can be compiled.
    try {
      if (!RuntimeAccess::state(device).is_emulated()) profile_.roofline = measure_roofline(device);
    } catch (const Error& error) {
      warn(RuntimeAccess::state(device).options(),
           "the profile has no roofline: " + std::string(error.what()));
    }
    device.trim();
    anchor_ = Stream(device).record();
    wait_quietly(*anchor_);
    anchor_seconds_ = seconds_of(Clock::now());
    Profilers::all().add(*this);
  });
}

void Profiler::add(const Stream& stream, Activity activity, std::string_view name, const Work& work,
                   std::vector<Stretch> stretches) {
  // Querying submits it. Left in a batch, it would give the time of some later call.
  static_cast<void>(stretches.back().end.is_done());
  const std::scoped_lock lock(mutex_);
  pending_.push_back(
      {{row_of(activity, name), track_of(&RuntimeAccess::state(stream), "stream"), work},
       std::move(stretches)});
  if (pending_.size() > most_pending) settle_first_pending();
}

void Profiler::add_host_time(Activity activity, std::string_view name, Clock::time_point start) {
  thread_local const char thread = 0;
  const double end = seconds_of(Clock::now());
  const std::scoped_lock lock(mutex_);
  count({{row_of(activity, name), track_of(&thread, "thread"), Work{}, seconds_of(start),
          end - seconds_of(start)}});
}

DeviceProfile Profiler::profile() {
  const std::scoped_lock lock(mutex_);
  while (!pending_.empty()) settle_first_pending();
  return profile_;
}

std::size_t Profiler::row_of(Activity activity, std::string_view name) {
  const auto [entry, is_new] = rows_.try_emplace({activity, std::string(name)}, rows_.size());
  if (is_new) {
    profile_.rows.push_back({std::string(name), activity});
    known_work_.emplace_back();
  }
  return entry->second;
}

std::size_t Profiler::track_of(const void* owner, const char* kind) {
  const auto [entry, is_new] = tracks_.try_emplace(owner, tracks_.size());
  if (is_new) {
    const auto earlier = std::ranges::count_if(
        profile_.tracks, [&](const std::string& track) { return track.starts_with(kind); });
    profile_.tracks.push_back(kind + (" " + std::to_string(earlier + 1)));
  }
  return entry->second;
}

void Profiler::settle_first_pending() {
  auto [bar, stretches] = std::move(pending_.front());
  pending_.pop_front();
  std::vector<TraceBar> bars;
  try {
    for (const auto& [start, end] : stretches) {
      bar.seconds = end.seconds_since(start);
      bar.start_seconds = anchor_seconds_ + start.seconds_since(*anchor_);
      bars.push_back(bar);
    }
  } catch (const Error&) {
    ++profile_.bars_left_out;  // the device was lost, but what came before is worth seeing
    return;
  }
  if (bar.start_seconds > anchor_seconds_ + anchor_life_seconds) {
    anchor_ = stretches.back().start;
    anchor_seconds_ = bar.start_seconds;
  }
  count(bars);
}

void Profiler::count(const std::vector<TraceBar>& bars) {
  TraceBar bar = bars.front();
  for (const TraceBar& later : std::span(bars).subspan(1)) bar.seconds += later.seconds;
  ProfileRow& row = profile_.rows[bar.row];
  row.shortest_seconds = row.calls == 0 ? bar.seconds : std::min(row.shortest_seconds, bar.seconds);
  row.longest_seconds = std::max(row.longest_seconds, bar.seconds);
  row.seconds += bar.seconds;
  ++row.calls;
  if ((bar.work.bytes > 0 || bar.work.operations > 0) && bar.seconds > 0) {
    KnownWork& known = known_work_[bar.row];
    known.work.bytes += bar.work.bytes;
    known.work.operations += bar.work.operations;
    known.seconds += bar.seconds;
    row.bytes_per_second = known.work.bytes / known.seconds;
    row.operations_per_second = known.work.operations / known.seconds;
    if (profile_.roofline && row.activity != Activity::transfer) {
      known.least_seconds += profile_.roofline->least_seconds(bar.work);
      row.roofline_share = known.least_seconds / known.seconds;
    }
  }
  if (profile_.bars.size() < most_bars) {
    profile_.bars.insert(profile_.bars.end(), bars.begin(), bars.end());
  } else {
    ++profile_.bars_left_out;
  }
}

Profiler* profiler_of(const Device& device) {
  return static_cast<Profiler*>(RuntimeAccess::state(device).profiler());
}

}  // namespace cubist::runtime

namespace cubist {

ProfileScope::ProfileScope(const Stream& stream, std::string_view name, const Work& work) {
  if (detail::RuntimeAccess::state(stream).device().profiler() == nullptr) return;
  span_ = std::make_unique<runtime::Span>(stream, Activity::scope, name, work);
}
ProfileScope::~ProfileScope() = default;

std::vector<ProfileRow> profile_of(const Device& device) {
  return runtime::longest_first(runtime::required_profiler(device).profile().rows);
}

void write_profile(const Device& device) {
  runtime::Profilers::all().write(runtime::required_profiler(device).file());
}

}  // namespace cubist
