// Stands in for HIP: its streams, events and graphs.

#include <map>
#include <utility>

#include "hip/stand_in/state.hpp"

using namespace cubist::test::stand_in;

namespace {

struct Event {
  int gpu;
  bool is_timed;
  hipStream_t stream = nullptr;  ///< HIP looks at it whenever it is asked about the event.
  std::shared_ptr<Timeline> timeline = std::make_shared<Timeline>();
  std::size_t position = 0;
};

auto& streams = *new std::set<Stream*>;
thread_local hipStreamCaptureMode threads_mode = hipStreamCaptureModeGlobal;

Stream* new_stream() { return *streams.insert(new Stream{current_gpu}).first; }
Event& event_of(hipEvent_t handle) { return *reinterpret_cast<Event*>(handle); }
Graph* graph_of(void* handle) { return static_cast<Graph*>(handle); }

hipError_t ruin_capture(Stream& stream) {
  stream.is_capture_ruined = true;
  return refuse(hipErrorStreamCaptureUnsupported);
}

/// The work goes on while the host asks, so that a loop of queries ends.
hipError_t wait(Stream* stream, Timeline& timeline, std::size_t position, bool only_asks) {
  if (stream->capture != nullptr) return ruin_capture(*stream);
  if (breaks_a_capture()) return refuse(hipErrorStreamCaptureUnsupported);
  if (hip_stand_in().fault != hipSuccess) return refuse(hip_stand_in().fault);
  const bool was_done = timeline.finished >= position;
  timeline.run_until(only_asks && !was_done ? timeline.finished + 1 : position);
  return only_asks && !was_done ? hipErrorNotReady : hipSuccess;
}

hipError_t wait(hipStream_t handle, bool only_asks) {
  Stream* stream = find_stream(handle);
  if (stream == nullptr) return refuse(hipErrorContextIsDestroyed);
  return wait(stream, *stream->timeline, stream->timeline->end(), only_asks);
}

hipError_t wait(const Event& event, bool only_asks) {
  Stream* stream = find_stream(event.stream);
  if (stream == nullptr) return refuse(hipErrorContextIsDestroyed);  // HIP reads freed memory
  return wait(stream, *event.timeline, event.position, only_asks);
}

}  // namespace

namespace cubist::test::stand_in {

Stream* find_stream(hipStream_t handle) {
  if (handle == nullptr) {
    static auto& null_streams = *new std::map<int, Stream*>;
    Stream*& stream = null_streams[current_gpu];
    return stream != nullptr ? stream : stream = new_stream();
  }
  auto* stream = reinterpret_cast<Stream*>(handle);
  return streams.contains(stream) ? stream : nullptr;
}

hipError_t enqueue(hipStream_t handle, Work work) {
  Stream* stream = find_stream(handle);
  if (stream == nullptr) return refuse(hipErrorContextIsDestroyed);
  if (stream->gpu != current_gpu) return refuse(hipErrorInvalidHandle);
  if (stream->capture != nullptr) {
    stream->capture->nodes.push_back(std::move(work));
  } else {
    stream->timeline->queued.push_back(std::move(work));
  }
  return hipSuccess;
}

bool breaks_a_capture() {
  if (threads_mode == hipStreamCaptureModeRelaxed) return false;
  bool breaks = false;
  for (Stream* stream : streams) {
    if (stream->capture != nullptr && stream->mode == hipStreamCaptureModeGlobal)
      breaks = stream->is_capture_ruined = true;
  }
  return breaks;
}

void finish_all_work() {
  for (const Stream* stream : streams) stream->timeline->run_until(stream->timeline->end());
}

}  // namespace cubist::test::stand_in

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  if (flags != hipStreamNonBlocking) return refuse(hipErrorNotSupported);
  *stream = reinterpret_cast<hipStream_t>(new_stream());
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t handle) {
  const std::unique_ptr<Stream> stream(find_stream(handle));
  if (stream == nullptr) return refuse(hipErrorContextIsDestroyed);
  stream->timeline->run_until(stream->timeline->end());
  streams.erase(stream.get());
  return hipSuccess;
}

int hipGetStreamDeviceId(hipStream_t handle) {
  const Stream* stream = find_stream(handle);
  return stream != nullptr ? stream->gpu : -1;
}

hipError_t hipStreamQuery(hipStream_t stream) { return wait(stream, true); }
hipError_t hipStreamSynchronize(hipStream_t stream) { return wait(stream, false); }

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t handle, unsigned flags) {
  if (flags != 0) return refuse(hipErrorInvalidValue);
  const Stream* source = find_stream(event_of(handle).stream);
  if (source != nullptr && source->capture != nullptr)
    return refuse(hipErrorStreamCaptureIsolation);
  return enqueue(stream, [event = event_of(handle)] { event.timeline->run_until(event.position); });
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  if ((flags & ~hipEventDisableTiming) != 0) return refuse(hipErrorInvalidValue);
  *event = reinterpret_cast<hipEvent_t>(new Event{current_gpu, flags == 0});
  return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
  delete &event_of(event);
  return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t handle, hipStream_t on) {
  Event& event = event_of(handle);
  const Stream* stream = find_stream(on);
  if (stream == nullptr) return refuse(hipErrorContextIsDestroyed);
  if (stream->gpu != event.gpu) return refuse(hipErrorInvalidHandle);
  event = {event.gpu, event.is_timed, on, stream->timeline, stream->timeline->end()};
  return hipSuccess;
}

hipError_t hipEventQuery(hipEvent_t event) { return wait(event_of(event), true); }
hipError_t hipEventSynchronize(hipEvent_t event) { return wait(event_of(event), false); }

/// Each command takes a millisecond.
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
  for (const Event& event : {event_of(start), event_of(end)}) {
    if (!event.is_timed) return refuse(hipErrorInvalidHandle);
    if (event.timeline->finished < event.position) return hipErrorNotReady;
  }
  *milliseconds = static_cast<float>(event_of(end).position - event_of(start).position);
  return hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  std::swap(*mode, threads_mode);
  return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t handle, hipStreamCaptureMode mode) {
  Stream& stream = *find_stream(handle);
  if (handle == nullptr || stream.capture != nullptr) return refuse(hipErrorIllegalState);
  stream.capture = std::make_unique<Graph>();
  stream.mode = mode;
  ++stream.capture_id;
  return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t* graph) {
  Stream& stream = *find_stream(handle);
  std::unique_ptr<Graph> captured = std::move(stream.capture);
  if (captured == nullptr) return refuse(hipErrorIllegalState);
  if (std::exchange(stream.is_capture_ruined, false))
    return refuse(hipErrorStreamCaptureInvalidated);
  *graph = reinterpret_cast<hipGraph_t>(captured.release());
  return hipSuccess;
}

hipError_t hipStreamIsCapturing(hipStream_t handle, hipStreamCaptureStatus* status) {
  const Stream* stream = find_stream(handle);
  if (stream == nullptr) return refuse(hipErrorContextIsDestroyed);
  *status = stream->capture == nullptr  ? hipStreamCaptureStatusNone
            : stream->is_capture_ruined ? hipStreamCaptureStatusInvalidated
                                        : hipStreamCaptureStatusActive;
  return hipSuccess;
}

hipError_t hipStreamGetCaptureInfo_v2(hipStream_t handle, hipStreamCaptureStatus* status,
                                      unsigned long long* id, hipGraph_t* graph,
                                      const hipGraphNode_t** /*nodes*/, std::size_t* /*count*/) {
  *id = find_stream(handle)->capture_id;
  *graph = reinterpret_cast<hipGraph_t>(find_stream(handle)->capture.get());
  return hipStreamIsCapturing(handle, status);
}

hipError_t hipUserObjectCreate(hipUserObject_t* object, void* data, hipHostFn_t destroy,
                               unsigned references, unsigned flags) {
  if (references != 1 || flags != hipUserObjectNoDestructorSync)
    return refuse(hipErrorInvalidValue);
  *object = reinterpret_cast<hipUserObject_t>(new std::shared_ptr<void>(data, destroy));
  return hipSuccess;
}

hipError_t hipGraphRetainUserObject(hipGraph_t graph, hipUserObject_t object, unsigned references,
                                    unsigned flags) {
  if (references != 1 || flags != hipGraphUserObjectMove) return refuse(hipErrorInvalidValue);
  const std::unique_ptr<std::shared_ptr<void>> moved(
      reinterpret_cast<std::shared_ptr<void>*>(object));
  graph_of(graph)->user_objects.push_back(*moved);
  return hipSuccess;
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph,
                                        unsigned long long flags) {
  if (flags != 0) return refuse(hipErrorInvalidValue);
  *executable = reinterpret_cast<hipGraphExec_t>(new Graph(*graph_of(graph)));
  return hipSuccess;
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  ++hip_stand_in().graph_launches;
  return enqueue(stream, [graph = *graph_of(executable)] {
    for (const Work& node : graph.nodes) node();
  });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  delete graph_of(graph);
  return hipSuccess;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  delete graph_of(executable);
  return hipSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
