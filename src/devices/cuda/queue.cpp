#include "devices/cuda/queue.hpp"

#include <tuple>

#include "cubist/error.hpp"
#include "devices/cuda/kernel.hpp"

namespace cubist::cuda {
namespace {

Owned<EventHandle, &Driver::cuEventDestroy> make_event(const Driver& api, hal::Timing timing) {
  EventHandle event = nullptr;
  api.check(api.cuEventCreate(&event, timing == hal::Timing::on ? 0 : event_without_timing),
            "make an event");
  return Owned<EventHandle, &Driver::cuEventDestroy>(event);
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
    return api_.is_ready(api_.cuEventQuery(handle_.get()));
  }
  void wait() override {
    const auto current = connection_.enter_relaxed();
    api_.check(api_.cuEventSynchronize(handle_.get()), "finish its work");
  }
  double seconds_since(hal::Event& start) override {
    const auto current = connection_.enter_relaxed();
    float milliseconds = 0;
    api_.check(api_.cuEventElapsedTime(&milliseconds, handle_of(start), handle_.get()),
               "read its clock");
    return milliseconds * 1e-3;
  }

 private:
  const Connection& connection_;
  const Driver& api_;
  Owned<EventHandle, &Driver::cuEventDestroy> handle_;
};

/// CUDA calls `finish` on a thread of its own, where no call to the driver is allowed.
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
  Owned<ExecutableGraph, &Driver::cuGraphExecDestroy> handle;
};

}  // namespace

Queue::Queue(const Connection& connection) : connection_(connection), api_(connection.api) {
  const auto current = connection_.enter_relaxed();
  StreamHandle stream = nullptr;
  api_.check(api_.cuStreamCreate(&stream, stream_non_blocking), "make a stream");
  own_.reset(stream);
  stream_ = stream;
  baton_ = make_event(api_, hal::Timing::off);
}

void Queue::launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) {
  const CurrentContext current = connection_.enter();
  launch_kernel(connection_, stream_, kernel, dispatch);
}

void Queue::copy(const hal::Copy& copy) {
  const CurrentContext current = connection_.enter();
  api_.check(api_.cuMemcpyAsync(copy.to.address(), copy.from.address(), copy.bytes, stream_),
             "copy a buffer");
}

void Queue::clear(const hal::Clear& clear) {
  const CurrentContext current = connection_.enter();
  api_.check(api_.cuMemsetD8Async(clear.place.address(), 0, clear.bytes, stream_),
             "clear a buffer");
}

std::unique_ptr<hal::Graph> Queue::capture(std::span<const hal::Command> commands) {
  const auto current = connection_.enter_relaxed();
  // Relaxed, so that other threads may go on allocating.
  api_.check(api_.cuStreamBeginCapture(stream_, stream_capture_relaxed), "capture a graph");
  GraphHandle nodes = nullptr;
  try {
    run(commands);
  } catch (...) {
    if (api_.cuStreamEndCapture(stream_, &nodes) == Status::success) api_.cuGraphDestroy(nodes);
    throw;
  }
  api_.check(api_.cuStreamEndCapture(stream_, &nodes), "capture a graph");
  const Owned<GraphHandle, &Driver::cuGraphDestroy> owner(nodes);
  auto graph = std::make_unique<Graph>();
  ExecutableGraph executable = nullptr;
  api_.check(api_.cuGraphInstantiateWithFlags(&executable, nodes, 0), "prepare a graph");
  graph->handle.reset(executable);
  return graph;
}

void Queue::replay(const hal::Graph& graph) {
  const CurrentContext current = connection_.enter();
  api_.check(api_.cuGraphLaunch(static_cast<const Graph&>(graph).handle.get(), stream_),
             "replay a graph");
}

std::unique_ptr<hal::Event> Queue::record(hal::Timing timing) {
  const CurrentContext current = connection_.enter();
  auto event = std::make_unique<Event>(connection_, timing);
  api_.check(api_.cuEventRecord(Event::handle_of(*event), stream_), "record an event");
  return event;
}

void Queue::sync() {
  const auto current = connection_.enter_relaxed();
  api_.check(api_.cuStreamSynchronize(stream_), "finish its work");
}

void Queue::wait(hal::Event& event) {
  const CurrentContext current = connection_.enter();
  api_.check(api_.cuStreamWaitEvent(stream_, Event::handle_of(event), 0), "wait for an event");
}

void Queue::wait_for(hal::Queue& other) {
  // An event cannot pass into a capture, so the work is finished before any replay instead.
  if (is_captured() && !other.is_captured()) return other.sync();
  order(static_cast<Queue&>(other).stream_, stream_);
}

void Queue::order(StreamHandle earlier, StreamHandle later) const {
  const CurrentContext current = connection_.enter();
  api_.check(api_.cuEventRecord(baton_.get(), earlier), "order two streams");
  api_.check(api_.cuStreamWaitEvent(later, baton_.get(), 0), "order two streams");
}

bool Queue::is_idle() {
  if (is_captured()) return false;  // asking would spoil the capture
  const auto current = connection_.enter_relaxed();
  return api_.is_ready(api_.cuStreamQuery(stream_));
}

void Queue::borrow(std::optional<void*> native) {
  StreamHandle next = native ? static_cast<StreamHandle>(*native) : own_.get();
  if (next == as_pointer(stream_per_thread)) {
    throw Error(ErrorKind::invalid_argument,
                "cannot adopt CU_STREAM_PER_THREAD, which is another stream on each thread, while "
                "any thread may use a Stream: pass one from cuStreamCreate");
  }
  const CurrentContext current = connection_.enter();
  Context context = nullptr;
  if (native &&
      (api_.cuStreamGetCtx(next, &context) != Status::success || context != connection_.context)) {
    throw Error(ErrorKind::invalid_argument, "the CUstream is not of this GPU's primary context");
  }
  int capture = 0;
  api_.check(api_.cuStreamIsCapturing(next, &capture), "inspect a stream");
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
  return api_.cuStreamIsCapturing(stream_, &capture) == Status::success && capture != 0;
}

std::shared_ptr<hal::Event> Queue::end_of_owners_graph() {
  if (!is_captured()) return nullptr;
  const auto current = connection_.enter_relaxed();
  int status = 0;
  std::uint64_t id = 0;
  GraphHandle graph = nullptr;
  api_.check(api_.cuStreamGetCaptureInfo(stream_, &status, &id, &graph, nullptr, nullptr),
             "inspect a capture");
  if (status != stream_capture_active) return nullptr;
  if (graph_end_ != nullptr && id == capture_id_) return graph_end_;

  // A graph passes its user objects on to its clones and executables, and they to their launches.
  const auto end = std::make_shared<GraphEnd>();
  auto owner = std::make_unique<std::shared_ptr<GraphEnd>>(end);
  UserObject object = nullptr;
  api_.check(api_.cuUserObjectCreate(&object, owner.get(), GraphEnd::finish, 1,
                                     user_object_no_destructor_sync),
             "keep buffers for a graph");
  std::ignore = owner.release();
  api_.check(api_.cuGraphRetainUserObject(graph, object, 1, graph_user_object_move),
             "keep buffers for a graph");
  capture_id_ = id;
  return graph_end_ = end;
}

}  // namespace cubist::cuda
