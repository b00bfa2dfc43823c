#include "runtime/streams/span.hpp"

#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/fork.hpp"
#include "cubist/error.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/rehearsal.hpp"

namespace cubist::runtime {

struct Span::Started {
  /// A failure is left for the stream's next call to report.
  void set_clock(bool runs) {
    if (stream.is_capturing()) return;
    try {
      if (start) stretches.push_back({*std::exchange(start, std::nullopt), stream.record()});
      if (runs) start = stream.record();
    } catch (const Error&) {
      stretches.clear();
    }
  }

  Stream stream;
  Activity activity;
  std::string name;
  Work work;
  std::optional<std::size_t> mark{};  ///< Its place among a capture's.
  std::optional<Event> start{};
  std::vector<Stretch> stretches{};
  int interruptions = 0;
  std::thread::id thread = std::this_thread::get_id();
  int exceptions = std::uncaught_exceptions();
};

namespace {

/// Those of all threads, since a `ProfileScope` may end on another than it began on.
struct OpenSpans {
  static OpenSpans& all() {
    static auto& spans = *new OpenSpans;
    return spans;
  }

  void interrupt(int change) {
    const std::scoped_lock lock(mutex);
    for (Span::Started* span : spans) {
      if (span->thread != std::this_thread::get_id()) continue;
      span->interruptions += change;
      span->set_clock(span->interruptions == 0);
    }
  }

  base::Watched<std::mutex> mutex;
  std::vector<Span::Started*> spans;
};

StreamState& state_of(const Stream& stream) { return detail::RuntimeAccess::state(stream); }

}  // namespace

bool is_profiled(const Stream& stream) {
  const StreamState& state = state_of(stream);
  return state.device().profiler() != nullptr && !Unprofiled::is_active() && !is_warming_up() &&
         !state.is_captured_by_owner();
}

Span::Span(const Stream& stream, Activity activity, std::string_view name, const Work& work) {
  if (!is_profiled(stream)) return;
  started_ = std::make_unique<Started>(Started{stream, activity, std::string(name), work});
  const auto mark = [&](Capture& capture) {
    started_->mark = capture.begin_mark({activity, started_->name, work});
  };
  if (state_of(stream).with_capture(mark)) return;
  started_->start = stream.record();
  OpenSpans& open = OpenSpans::all();
  const std::scoped_lock lock(open.mutex);
  open.spans.push_back(started_.get());
}

Span::~Span() {
  if (started_ == nullptr) return;
  Started& span = *started_;
  StreamState& stream = state_of(span.stream);
  if (const std::optional<std::size_t> mark = span.mark) {
    stream.with_capture([&](Capture& capture) { capture.end_mark(*mark); });
    return;
  }
  {
    OpenSpans& open = OpenSpans::all();
    const std::scoped_lock lock(open.mutex);
    std::erase(open.spans, &span);
  }
  if (std::uncaught_exceptions() > span.exceptions) return;
  span.set_clock(false);
  if (span.stretches.empty()) return;
  try {
    stream.device().profiler()->add(span.stream, span.activity, span.name, span.work,
                                    std::move(span.stretches));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the stream's next call reports it
  }
}

Interruption::Interruption() {
  if (!Unprofiled::is_active()) OpenSpans::all().interrupt(1);
}

Interruption::~Interruption() {
  if (!Unprofiled::is_active()) OpenSpans::all().interrupt(-1);
}

}  // namespace cubist::runtime
