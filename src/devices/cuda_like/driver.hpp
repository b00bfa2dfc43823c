#pragma once

// What NVIDIA's driver API and AMD's HIP have in common. Each backend fills in these functions from
// a library that it opens at run time, so that neither building nor starting needs a toolkit.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace cubist::cuda_like {

enum class Status : int {  // NOLINT(performance-enum-size): the drivers'
  success = 0,
  out_of_memory = 2,
  not_ready = 600,
};
using DeviceHandle = int;
using Address = std::uint64_t;
using Context = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using GraphHandle = struct OpaqueGraph*;
using ExecutableGraph = struct OpaqueExecutableGraph*;
using UserObject = struct OpaqueUserObject*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr int stream_capture_relaxed = 2;
inline constexpr int stream_capture_active = 1;
inline constexpr std::uintptr_t stream_per_thread = 2;
inline constexpr unsigned user_object_no_destructor_sync = 1;
inline constexpr unsigned graph_user_object_move = 1;
inline constexpr unsigned event_without_timing = 2;
inline constexpr unsigned host_memory_portable = 1;
inline constexpr int pointer_memory_type = 2;
inline constexpr int pointer_device_ordinal = 9;
inline constexpr std::uintptr_t launch_buffer_pointer = 1;
inline constexpr std::uintptr_t launch_buffer_size = 2;

// X(member, CUDA's symbol, HIP's symbol, parameters)
// clang-format off
#define CUBIST_CUDA_LIKE_FUNCTIONS(X)                                                              \
  X(init, cuInit, hipInit, (unsigned flags))                                                       \
  X(get_version, cuDriverGetVersion, hipRuntimeGetVersion, (int* version))                         \
  X(count_devices, cuDeviceGetCount, hipGetDeviceCount, (int* count))                              \
  X(get_device, cuDeviceGet, hipDeviceGet, (DeviceHandle* device, int ordinal))                    \
  X(get_name, cuDeviceGetName, hipDeviceGetName, (char* name, int size, DeviceHandle device))      \
  X(get_attribute, cuDeviceGetAttribute, hipDeviceGetAttribute,                                    \
    (int* value, int attribute, DeviceHandle device))                                              \
  X(get_total_memory, cuDeviceTotalMem_v2, hipDeviceTotalMem,                                      \
    (std::size_t* bytes, DeviceHandle device))                                                     \
  X(create_stream, cuStreamCreate, hipStreamCreateWithFlags,                                       \
    (StreamHandle* stream, unsigned flags))                                                        \
  X(destroy_stream, cuStreamDestroy_v2, hipStreamDestroy, (StreamHandle stream))                   \
  X(query_stream, cuStreamQuery, hipStreamQuery, (StreamHandle stream))                            \
  X(sync_stream, cuStreamSynchronize, hipStreamSynchronize, (StreamHandle stream))                 \
  X(wait_for_event, cuStreamWaitEvent, hipStreamWaitEvent,                                         \
    (StreamHandle stream, EventHandle event, unsigned flags))                                      \
  X(begin_capture, cuStreamBeginCapture_v2, hipStreamBeginCapture,                                 \
    (StreamHandle stream, int mode))                                                               \
  X(end_capture, cuStreamEndCapture, hipStreamEndCapture,                                          \
    (StreamHandle stream, GraphHandle* graph))                                                     \
  X(is_capturing, cuStreamIsCapturing, hipStreamIsCapturing, (StreamHandle stream, int* status))   \
  X(get_capture_info, cuStreamGetCaptureInfo_v2, hipStreamGetCaptureInfo_v2,                       \
    (StreamHandle stream, int* status, std::uint64_t* id, GraphHandle* graph, void* nodes,         \
     std::size_t* node_count))                                                                     \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode,  \
    (int* mode))                                                                                   \
  X(create_user_object, cuUserObjectCreate, hipUserObjectCreate,                                   \
    (UserObject* object, void* data, void (*destroy)(void*), unsigned references, unsigned flags)) \
  X(retain_user_object, cuGraphRetainUserObject, hipGraphRetainUserObject,                         \
    (GraphHandle graph, UserObject object, unsigned references, unsigned flags))                   \
  X(create_event, cuEventCreate, hipEventCreateWithFlags, (EventHandle* event, unsigned flags))    \
  X(destroy_event, cuEventDestroy_v2, hipEventDestroy, (EventHandle event))                        \
  X(record_event, cuEventRecord, hipEventRecord, (EventHandle event, StreamHandle stream))         \
  X(query_event, cuEventQuery, hipEventQuery, (EventHandle event))                                 \
  X(sync_event, cuEventSynchronize, hipEventSynchronize, (EventHandle event))                      \
  X(get_elapsed_time, cuEventElapsedTime, hipEventElapsedTime,                                     \
    (float* milliseconds, EventHandle start, EventHandle end))                                     \
  X(instantiate_graph, cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags,                  \
    (ExecutableGraph* result, GraphHandle graph, std::uint64_t flags))                             \
  X(destroy_graph, cuGraphDestroy, hipGraphDestroy, (GraphHandle graph))                           \
  X(destroy_executable, cuGraphExecDestroy, hipGraphExecDestroy, (ExecutableGraph graph))          \
  X(launch_graph, cuGraphLaunch, hipGraphLaunch, (ExecutableGraph graph, StreamHandle stream))     \
  X(allocate, cuMemAlloc_v2, hipMalloc, (Address* address, std::size_t bytes))                     \
  X(deallocate, cuMemFree_v2, hipFree, (Address address))                                          \
  X(allocate_pinned, cuMemHostAlloc, hipHostMalloc,                                                \
    (void** pointer, std::size_t bytes, unsigned flags))                                           \
  X(deallocate_pinned, cuMemFreeHost, hipHostFree, (void* pointer))                                \
  X(get_pointer_attribute, cuPointerGetAttribute, hipPointerGetAttribute,                          \
    (void* value, int attribute, Address address))                                                 \
  X(fill, cuMemsetD8Async, hipMemsetD8Async,                                                       \
    (Address to, std::uint8_t value, std::size_t size, StreamHandle stream))                       \
  X(load_module, cuModuleLoadDataEx, hipModuleLoadDataEx,                                          \
    (Module* module, const void* image, unsigned option_count, int* options, void** values))       \
  X(unload_module, cuModuleUnload, hipModuleUnload, (Module module))                               \
  X(get_function, cuModuleGetFunction, hipModuleGetFunction,                                       \
    (Function* function, Module module, const char* name))                                         \
  X(launch, cuLaunchKernel, hipModuleLaunchKernel,                                                 \
    (Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,       \
     unsigned block_y, unsigned block_z, unsigned shared_bytes, StreamHandle stream,               \
     void** parameters, void** extra))
// clang-format on

/// The values and rules in which the two differ.
struct Dialect {
  std::string_view backend;
  /// The codes for a crash of a kernel or of the hardware, after which every call fails.
  std::span<const int> lasting_failures;
  int attribute_max_grid_x = 0;  ///< Those of y and z follow.
  int attribute_multiprocessors = 0;
  unsigned memory_type_device = 0;
  unsigned pinned_flags = host_memory_portable;
  /// Whether a query of an event looks at the stream that it was recorded on, and so ruins a later
  /// capture of that stream, or reads it after it is destroyed.
  bool ties_events_to_streams = false;
  /// Empty if a graph that is destroyed lasts until its launches have finished. Otherwise it is
  /// what has such graphs, and this driver's are not used.
  std::string_view graphs_need{};
};

class Driver {
 public:
#define CUBIST_MEMBER(member, cuda, hip, parameters) Status(*member) parameters = nullptr;
  CUBIST_CUDA_LIKE_FUNCTIONS(CUBIST_MEMBER)
#undef CUBIST_MEMBER
  // CUDA's functions, to which HIP's are adapted.
  Status (*get_context)(Context* context) = nullptr;
  Status (*set_context)(Context context) = nullptr;
  Status (*retain_context)(Context* context, DeviceHandle device) = nullptr;
  Status (*copy)(Address to, Address from, std::size_t bytes, StreamHandle stream) = nullptr;

  Dialect dialect;

  /// Throws unless the call succeeded. `doing` completes "cannot ...".
  void check(Status status, std::string_view doing) const {
    if (status != Status::success) fail(status, doing);
  }
  [[noreturn]] void fail(Status status, std::string_view doing) const;
  /// For a query that does not wait.
  [[nodiscard]] bool is_ready(Status status) const {
    if (status != Status::not_ready) check(status, "finish its work");
    return status == Status::success;
  }

  /// In the driver's own encoding.
  [[nodiscard]] int version_number() const;
  /// That number, and the library's file, whose name holds the driver's own version.
  [[nodiscard]] std::string version() const;

  /// The driver's words, and the code.
  [[nodiscard]] virtual std::string describe(Status status) const = 0;
  /// Follows a call that failed, so that other users of the driver do not find its error.
  virtual void forget_failure() const {}
  /// Throws `ErrorKind::invalid_argument` unless a queue of the current context can borrow it.
  virtual void require_borrowable(StreamHandle stream, Context current) const = 0;

 protected:
  /// Trivial, since the driver is called during the exit.
  ~Driver() = default;
};

/// While anyone in the process captures in the default mode, a call that allocates, loads or waits
/// fails and ruins that capture, unless its thread is in relaxed mode. This sets that mode.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& api) : api_(api) { api_.exchange_capture_mode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { api_.exchange_capture_mode(&mode_); }

 private:
  const Driver& api_;
  int mode_ = stream_capture_relaxed;
};

/// A failure to destroy is the device's, and its next call reports it.
template <class Handle>
struct Destroy {
  const Driver* api = nullptr;
  Status (*destroy)(Handle) = nullptr;

  void operator()(Handle handle) const {
    const RelaxedCapture relaxed(*api);
    destroy(handle);
  }
};
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle>>;

template <class Handle>
Owned<Handle> own(const Driver& api, Handle handle, Status (*destroy)(Handle)) {
  return {handle, {&api, destroy}};
}

inline void* as_pointer(std::uintptr_t value) {
  return reinterpret_cast<void*>(value);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace cubist::cuda_like
