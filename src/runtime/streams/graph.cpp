#include "cubist/runtime/graph.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/per_thread.hpp"
#include "cubist/error.hpp"
#include "runtime/host/deep.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"
#include "runtime/streams/fresh_numbers.hpp"
#include "runtime/streams/rehearsal.hpp"

namespace cubist {
namespace runtime {

struct GraphState {
  DeviceState* device = nullptr;
  Capture capture;
  std::unique_ptr<hal::Graph> prepared;  ///< Null if there are no commands.
  DeviceLog::Channels log_channels = 0;
  bool is_rehearsed = false;  ///< It then lacks its launches, or works on a trial's copies.
  base::Watched<std::mutex> replaying;  ///< A driver's graph is not thread-safe.
};

namespace {

struct CapturedDevices : std::vector<const OpenDevice*> {};

class OpenCapture {
 public:
  OpenCapture(StreamState& stream, Capture& capture)
      : stream_(stream), default_(stream.device().streams().this_threads()), capture_(capture) {
    stream.begin_capture(capture);
    default_.begin_watch(capture);
    base::per_thread<CapturedDevices>().push_back(&stream.device());
  }
  OpenCapture(const OpenCapture&) = delete;
  OpenCapture& operator=(const OpenCapture&) = delete;
  ~OpenCapture() {
    base::per_thread<CapturedDevices>().pop_back();
    default_.end_watch(capture_);
    stream_.end_capture();
    capture_.forget_work_beside();
  }

 private:
  StreamState& stream_;
  StreamState& default_;
  Capture& capture_;
};

/// A driver's graph shows no time of its own commands, so they run one by one.
void replay_for_profile(const Stream& stream, const Capture& capture) {
  const std::span<const hal::Command> commands = capture.commands();
  auto next = capture.marks().begin();
  std::multimap<std::size_t, Span> open;  // by where they end
  for (std::size_t k = 0; k < commands.size(); ++k) {
    for (; next != capture.marks().end() && next->first == k; ++next) {
      if (next->end == k) continue;
      open.emplace_hint(open.lower_bound(next->end), std::piecewise_construct,
                        std::tuple(next->end),
                        std::forward_as_tuple(stream, next->activity, next->name, next->work));
    }
    detail::RuntimeAccess::state(stream).submit(
        capture.accesses(), [&](hal::Commands& target) { target.run(commands.subspan(k, 1)); });
    while (!open.empty() && open.begin()->first == k + 1) open.erase(open.begin());
  }
}

}  // namespace

void require_no_capture_by_this_thread(const OpenDevice& device, std::string_view doing) {
  if (std::ranges::count(base::per_thread<CapturedDevices>(), &device) != 0)
    reject_during_capture(doing);
}

void note_fresh_numbers(const Stream& stream, const AnyBuffer& buffer) {
  detail::RuntimeAccess::state(stream).note_fresh_numbers(
      *detail::BufferAccess::allocation(buffer));
}

}  // namespace runtime

Graph Graph::capture(const Stream& stream, void (*call)(const void*), const void* function) {
  runtime::StreamState& source = detail::RuntimeAccess::state(stream);
  Graph graph;
  graph.state_ = runtime::make_shared_on<runtime::GraphState>(source.device());
  runtime::GraphState& state = *graph.state_;
  state.device = &source.device();
  state.is_rehearsed = runtime::Rehearsal::current() != nullptr;
  {
    const runtime::OpenCapture open(source, state.capture);
    call(function);
  }
  if (!state.is_rehearsed) state.capture.require_own_work();
  if (!state.capture.commands().empty()) {
    state.prepared =
        runtime::deep([&] { return state.device->backend().make_graph(state.capture.commands()); });
  }
  state.log_channels = state.device->log().channels_among(state.capture.accesses());
  return graph;
}

void Graph::replay(const Stream& stream) const {
  runtime::StreamState& target = detail::RuntimeAccess::state(stream);
  runtime::GraphState& state = *state_;
  target.device().require_own(*state.device, "the graph", "the stream");
  if (runtime::is_warming_up()) return;
  if (state.is_rehearsed) {
    throw Error(ErrorKind::invalid_argument,
                "the graph was captured during a warm-up or a tuner's trial, and so does not hold "
                "the real work: capture it again");
  }
  if (state.prepared == nullptr) return;
  if (runtime::Rehearsal::current() != nullptr) {
    throw Error(ErrorKind::invalid_argument,
                "a tuner's candidate cannot replay a graph, which would write the real buffers");
  }
  const runtime::Span span(stream, Activity::graph, "replay");
  const std::scoped_lock lock(state.replaying);
  const runtime::DeviceLog::Writing writing(state.device->log(), target, state.log_channels);
  if (runtime::is_profiled(stream)) return runtime::replay_for_profile(stream, state.capture);
  target.replay(state.capture.accesses(), *state.prepared, state.capture.commands());
}

}  // namespace cubist
