#include "devices/cuda_like/queue.hpp"

#include <tuple>

#include "cubist/error.hpp"
#include "devices/cuda_like/kernel.hpp"

namespace cubist::cuda_like {
namespace {

Owned<EventHandle> make_event(const Driver& api, hal::Timing timing) {
  EventHandle event = nullptr;
  api.check(api.create_event(&event, timing == hal::Timing::on ? 0 : event_without_timing),
            "make an event");
  return own(api, event, api.destroy_event);
}

class Event : public hal::Event {
 public:
  Event(const Connection& connection, hal::Timing timing)
      : connection_(connection), api_(connection.api), handle_(make_event(api_, timing)) {}

  [[nodiscard]] static EventHandle handle_of(hal::Event& event) {
    return static_cast<Event&>(event).handle_.get();
  }

  bool is_done() override {
    const auto current = connection_.enter_relaxed();
    return api_.is_ready(api_.query_event(handle_.get()));
  }
  void wait() override {
    const auto current = connection_.enter_relaxed();
    api_.check(api_.sync_event(handle_.get()), "finish its work");
  }
  double seconds_since(hal::Event& start) override {
    const auto current = connection_.enter_relaxed();
    float milliseconds = 0;
    api_.check(api_.get_elapsed_time(&milliseconds, handle_of(start), handle_.get()),
               "read its clock");
    return milliseconds * 1e-3;
  }

 private:
  const Connection& connection_;
  const Driver& api_;
  Owned<EventHandle> handle_;
};

/// The driver may call `finish` on a thread of its own, where no call to it is allowed.
class GraphEnd : public hal::Event {
 public:
  static void finish(void* owner) {
    const std::unique_ptr<std::shared_ptr<GraphEnd>> end(
        static_cast<std::shared_ptr<GraphEnd>*>(owner));
    (*end)->is_done_ = true;
    (*end)->is_done_.notify_all();
  }

  bool is_done() override { return is_done_; }
  void wait() override { is_done_.wait(false); }
  double seconds_since(hal::Event& /*start*/) override {
    throw Error(ErrorKind::internal, "the end of a graph is not timed");
  }

 private:
  std::atomic<bool> is_done_ = false;
};

struct Graph : hal::Graph {
  Owned<ExecutableGraph> handle;
};

/// Otherwise nothing would tell how long the owner's graph needs the buffers.
void require_lasting_graphs(const Driver& api) {
  if (api.dialect.graphs_need.empty()) return;
  throw Error(ErrorKind::unsupported, "a stream that another library is capturing needs " +
                                          std::string(api.dialect.graphs_need) +
                                          " or later: use a cubist::Graph");
}

}  // namespace

Queue::Queue(const Connection& connection) : connection_(connection), api_(connection.api) {
  const auto current = connection_.enter_relaxed();
  StreamHandle stream = nullptr;
  api_.check(api_.create_stream(&stream, stream_non_blocking), "make a stream");
  own_ = own(api_, stream, api_.destroy_stream);
  stream_ = stream;
  baton_ = make_event(api_, hal::Timing::off);
}

void Queue::launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) {
  const CurrentContext current = connection_.enter();
  static_cast<const Kernel&>(kernel).launch(stream_, dispatch);
}

void Queue::copy(const hal::Copy& copy) {
  const CurrentContext current = connection_.enter();
  api_.check(api_.copy(copy.to.address(), copy.from.address(), copy.bytes, stream_),
             "copy a buffer");
}

void Queue::clear(const hal::Clear& clear) {
  const CurrentContext current = connection_.enter();
  api_.check(api_.fill(clear.place.address(), 0, clear.bytes, stream_), "clear a buffer");
}

std::unique_ptr<hal::Graph> Queue::capture(std::span<const hal::Command> commands) {
  const auto current = connection_.enter_relaxed();
  // Relaxed, so that other threads may go on allocating.
  api_.check(api_.begin_capture(stream_, stream_capture_relaxed), "capture a graph");
  GraphHandle nodes = nullptr;
  try {
    run(commands);
  } catch (...) {
    if (api_.end_capture(stream_, &nodes) == Status::success) api_.destroy_graph(nodes);
    throw;
  }
  api_.check(api_.end_capture(stream_, &nodes), "capture a graph");
  const Owned<GraphHandle> owner = own(api_, nodes, api_.destroy_graph);
  auto graph = std::make_unique<Graph>();
  ExecutableGraph executable = nullptr;
  api_.check(api_.instantiate_graph(&executable, nodes, 0), "prepare a graph");
  graph->handle = own(api_, executable, api_.destroy_executable);
  return graph;
}

void Queue::replay(const hal::Graph& graph) {
  if (!graph.commands.empty()) return run(graph.commands);
  const CurrentContext current = connection_.enter();
  api_.check(api_.launch_graph(static_cast<const Graph&>(graph).handle.get(), stream_),
             "replay a graph");
}

std::unique_ptr<hal::Event> Queue::record(hal::Timing timing) {
  const CurrentContext current = connection_.enter();
  auto event = std::make_unique<Event>(connection_, timing);
  api_.check(api_.record_event(Event::handle_of(*event), stream_for_event(timing)),
             "record an event");
  return event;
}

/// An event must outlast what the owner does with a borrowed stream. If the driver ties the two
/// together, the queue's own stream waits for that one, and takes the event. That would falsify a
/// time, and cannot be done in a capture.
StreamHandle Queue::stream_for_event(hal::Timing timing) const {
  StreamHandle stream = stream_;
  if (!api_.dialect.ties_events_to_streams || timing == hal::Timing::on) return stream;
  if (stream == own_.get() || stream == nullptr || is_captured()) return stream;
  order(stream, own_.get());
  return own_.get();
}

void Queue::sync() {
  const auto current = connection_.enter_relaxed();
  api_.check(api_.sync_stream(stream_), "finish its work");
}

void Queue::wait(hal::Event& event) {
  const CurrentContext current = connection_.enter();
  api_.check(api_.wait_for_event(stream_, Event::handle_of(event), 0), "wait for an event");
}

void Queue::wait_for(hal::Queue& other) {
  // An event cannot pass into a capture, so the work is finished before any replay instead.
  if (is_captured() && !other.is_captured()) return other.sync();
  order(static_cast<Queue&>(other).stream_, stream_);
}

void Queue::order(StreamHandle earlier, StreamHandle later) const {
  const CurrentContext current = connection_.enter();
  api_.check(api_.record_event(baton_.get(), earlier), "order two streams");
  api_.check(api_.wait_for_event(later, baton_.get(), 0), "order two streams");
}

bool Queue::is_idle() {
  if (is_captured()) return false;  // asking would spoil the capture
  const auto current = connection_.enter_relaxed();
  return api_.is_ready(api_.query_stream(stream_));
}

void Queue::borrow(std::optional<void*> native) {
  StreamHandle next = native ? static_cast<StreamHandle>(*native) : own_.get();
  const CurrentContext current = connection_.enter();
  if (native) api_.require_borrowable(next, connection_.context);
  int capture = 0;
  api_.check(api_.is_capturing(next, &capture), "inspect a stream");
  if (capture != 0) require_lasting_graphs(api_);
  const bool is_in_a_capture = capture != 0 || is_captured();
  // An event cannot pass into or out of a capture. Its owner has waited before starting one.
  if (capture != 0) sync();
  StreamHandle previous = stream_.exchange(next);
  if (!is_in_a_capture) order(previous, next);
}

bool Queue::is_captured() const {
  if (stream_ == own_.get()) return false;
  const CurrentContext current = connection_.enter();
  int capture = 0;
  return api_.is_capturing(stream_, &capture) == Status::success && capture != 0;
}

std::shared_ptr<hal::Event> Queue::end_of_owners_graph() {
  if (!is_captured()) return nullptr;
  require_lasting_graphs(api_);
  const auto current = connection_.enter_relaxed();
  int status = 0;
  std::uint64_t id = 0;
  GraphHandle graph = nullptr;
  api_.check(api_.get_capture_info(stream_, &status, &id, &graph, nullptr, nullptr),
             "inspect a capture");
  if (status != stream_capture_active) return nullptr;
  if (graph_end_ != nullptr && id == capture_id_) return graph_end_;

  // A graph passes its user objects on to its clones and executables, and they to their launches.
  const auto end = std::make_shared<GraphEnd>();
  auto owner = std::make_unique<std::shared_ptr<GraphEnd>>(end);
  UserObject object = nullptr;
  api_.check(api_.create_user_object(&object, owner.get(), GraphEnd::finish, 1,
                                     user_object_no_destructor_sync),
             "keep buffers for a graph");
  std::ignore = owner.release();
  api_.check(api_.retain_user_object(graph, object, 1, graph_user_object_move),
             "keep buffers for a graph");
  capture_id_ = id;
  return graph_end_ = end;
}

}  // namespace cubist::cuda_like
