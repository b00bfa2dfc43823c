#pragma once

// The part of NVIDIA's driver API that Cubist uses. It is declared here and opened at run time, so
// that neither building nor starting needs CUDA.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "cubist/runtime/grid.hpp"

namespace cubist::cuda {

enum class Status : int {  // NOLINT(performance-enum-size): the driver's
  success = 0,
  out_of_memory = 2,
  invalid_ptx = 218,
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
using Library = struct OpaqueLibrary*;
using Link = struct OpaqueLink*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;

namespace attribute {
inline constexpr int max_grid_x = 5;  ///< Those of y and z follow.
inline constexpr int multiprocessor_count = 16;
inline constexpr int compute_capability_major = 75;
inline constexpr int compute_capability_minor = 76;
inline constexpr int max_shared_memory_per_block_optin = 97;
}  // namespace attribute

inline constexpr int function_max_dynamic_shared_bytes = 8;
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
inline constexpr unsigned memory_type_device = 2;
inline constexpr int jit_input_ptx = 1;
inline constexpr int jit_error_log_buffer = 5;
inline constexpr int jit_error_log_buffer_size = 6;
inline constexpr int jit_generate_line_info = 13;
inline constexpr std::uintptr_t launch_buffer_pointer = 1;
inline constexpr std::uintptr_t launch_buffer_size = 2;

/// `CUlaunchAttribute`, for one that is an `int`.
struct LaunchAttribute {
  int id;
  alignas(8) std::array<int, 16> value;
};
inline constexpr int launch_starts_early = 6;

/// `CUlaunchConfig`.
struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  StreamHandle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

// X(name, the symbol's suffix, parameters)
// clang-format off
#define CUBIST_CUDA_FUNCTIONS(X)                                                                  \
  X(cuInit, "", (unsigned flags))                                                                 \
  X(cuDriverGetVersion, "", (int* version))                                                       \
  X(cuGetErrorString, "", (Status status, const char** text))                                     \
  X(cuDeviceGetCount, "", (int* count))                                                           \
  X(cuDeviceGet, "", (DeviceHandle* device, int ordinal))                                         \
  X(cuDeviceGetName, "", (char* name, int size, DeviceHandle device))                             \
  X(cuDeviceGetAttribute, "", (int* value, int attribute, DeviceHandle device))                   \
  X(cuDeviceTotalMem, "_v2", (std::size_t* bytes, DeviceHandle device))                           \
  X(cuDevicePrimaryCtxRetain, "", (Context* context, DeviceHandle device))                        \
  X(cuCtxGetCurrent, "", (Context* context))                                                      \
  X(cuCtxSetCurrent, "", (Context context))                                                       \
  X(cuStreamCreate, "", (StreamHandle* stream, unsigned flags))                                   \
  X(cuStreamDestroy, "_v2", (StreamHandle stream))                                                \
  X(cuStreamGetCtx, "", (StreamHandle stream, Context* context))                                  \
  X(cuStreamQuery, "", (StreamHandle stream))                                                     \
  X(cuStreamSynchronize, "", (StreamHandle stream))                                               \
  X(cuStreamWaitEvent, "", (StreamHandle stream, EventHandle event, unsigned flags))              \
  X(cuStreamBeginCapture, "_v2", (StreamHandle stream, int mode))                                 \
  X(cuStreamEndCapture, "", (StreamHandle stream, GraphHandle* graph))                            \
  X(cuStreamIsCapturing, "", (StreamHandle stream, int* status))                                  \
  X(cuStreamGetCaptureInfo, "_v2", (StreamHandle stream, int* status, std::uint64_t* id,          \
                                    GraphHandle* graph, void* nodes, std::size_t* node_count))    \
  X(cuThreadExchangeStreamCaptureMode, "", (int* mode))                                           \
  X(cuUserObjectCreate, "", (UserObject* object, void* data, void (*destroy)(void*),              \
                             unsigned references, unsigned flags))                                \
  X(cuGraphRetainUserObject, "", (GraphHandle graph, UserObject object, unsigned references,      \
                                  unsigned flags))                                                \
  X(cuEventCreate, "", (EventHandle* event, unsigned flags))                                      \
  X(cuEventDestroy, "_v2", (EventHandle event))                                                   \
  X(cuEventRecord, "", (EventHandle event, StreamHandle stream))                                  \
  X(cuEventQuery, "", (EventHandle event))                                                        \
  X(cuEventSynchronize, "", (EventHandle event))                                                  \
  X(cuEventElapsedTime, "", (float* milliseconds, EventHandle start, EventHandle end))            \
  X(cuGraphInstantiateWithFlags, "", (ExecutableGraph* result, GraphHandle graph,                 \
                                      std::uint64_t flags))                                       \
  X(cuGraphDestroy, "", (GraphHandle graph))                                                      \
  X(cuGraphExecDestroy, "", (ExecutableGraph graph))                                              \
  X(cuGraphLaunch, "", (ExecutableGraph graph, StreamHandle stream))                              \
  X(cuMemAlloc, "_v2", (Address* address, std::size_t bytes))                                     \
  X(cuMemFree, "_v2", (Address address))                                                          \
  X(cuMemHostAlloc, "", (void** pointer, std::size_t bytes, unsigned flags))                      \
  X(cuMemFreeHost, "", (void* pointer))                                                           \
  X(cuPointerGetAttribute, "", (void* value, int attribute, Address address))                     \
  X(cuMemsetD8Async, "", (Address to, std::uint8_t value, std::size_t size, StreamHandle stream)) \
  X(cuMemcpyAsync, "", (Address to, Address from, std::size_t bytes, StreamHandle stream))        \
  X(cuLinkCreate, "_v2", (unsigned option_count, int* options, void** values, Link* link))        \
  X(cuLinkAddData, "_v2", (Link link, int type, const void* data, std::size_t bytes,              \
                           const char* name, unsigned option_count, int* options, void** values)) \
  X(cuLinkComplete, "", (Link link, void** cubin, std::size_t* bytes))                            \
  X(cuLinkDestroy, "", (Link link))                                                               \
  X(cuModuleLoadDataEx, "", (Module* module, const void* image, unsigned option_count,            \
                             int* options, void** values))                                        \
  X(cuModuleUnload, "", (Module module))                                                          \
  X(cuModuleGetFunction, "", (Function* function, Module module, const char* name))               \
  X(cuFuncSetAttribute, "", (Function function, int attribute, int value))                        \
  X(cuLaunchKernel, "", (Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,    \
                         unsigned block_x, unsigned block_y, unsigned block_z,                    \
                         unsigned shared_bytes, StreamHandle stream, void** parameters,           \
                         void** extra))
// clang-format on

struct Driver {
#define CUBIST_MEMBER(name, suffix, parameters) Status(*name) parameters = nullptr;
  CUBIST_CUDA_FUNCTIONS(CUBIST_MEMBER)  // NOLINT(readability-identifier-naming): NVIDIA's names
#undef CUBIST_MEMBER
  /// Null before CUDA 12, whose drivers take no PTX with TMA either.
  // NOLINTNEXTLINE(readability-identifier-naming)
  Status (*cuTensorMapEncodeTiled)(void* map, int type, std::uint32_t rank, Address address,
                                   const std::uint64_t* extents, const std::uint64_t* strides,
                                   const std::uint32_t* box, const std::uint32_t* steps,
                                   int interleave, int swizzle, int promotion, int fill) = nullptr;
  /// Null before CUDA 12.3, whose graphs cannot hold a programmatic dependent launch.
  // NOLINTNEXTLINE(readability-identifier-naming)
  Status (*cuLaunchKernelEx)(const LaunchConfig* config, Function function, void** parameters,
                             void** extra) = nullptr;
  /// Null before CUDA 12.
  // NOLINTBEGIN(readability-identifier-naming)
  Status (*cuLibraryLoadData)(Library* library, const void* code, int* options, void** values,
                              unsigned option_count, int* library_options, void** library_values,
                              unsigned library_option_count) = nullptr;
  Status (*cuLibraryGetModule)(Module* module, Library library) = nullptr;
  Status (*cuLibraryUnload)(Library library) = nullptr;
  // NOLINTEND(readability-identifier-naming)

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

  /// 12'020 for CUDA 12.2.
  [[nodiscard]] int cuda_version() const;
  /// The version of CUDA, and the library's file, whose name holds the driver's own version.
  [[nodiscard]] std::string version() const;
};

/// The driver, loaded and initialised. Throws `ErrorKind::unavailable` with the reason.
const Driver& driver();

inline constexpr std::string_view fix_for_no_gpu =
    "make sure that nvidia-smi lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it; "
    "restart after an update of the driver";

/// While anyone in the process captures in CUDA's default mode, a call that allocates, loads or
/// waits fails and ruins that capture, unless its thread is in relaxed mode. This sets that mode.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& api) : api_(api) {
    api_.cuThreadExchangeStreamCaptureMode(&mode_);
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { api_.cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  const Driver& api_;
  int mode_ = stream_capture_relaxed;
};

/// A failure to destroy is the device's, and its next call reports it.
template <auto Function>
struct Destroy {
  void operator()(auto* handle) const {
    const RelaxedCapture relaxed(driver());
    (driver().*Function)(handle);
  }
};
template <class Handle, auto Function>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Function>>;

inline void* as_pointer(std::uintptr_t value) {
  return reinterpret_cast<void*>(value);  // NOLINT(performance-no-int-to-ptr)
}

/// Makes a context current while it lives. A thread that had none keeps it, which spares every
/// later call a switch.
class CurrentContext {
 public:
  CurrentContext(const Driver& api, Context context) : api_(api) {
    api.cuCtxGetCurrent(&previous_);
    if (previous_ == context) {
      previous_ = nullptr;
    } else {
      api.cuCtxSetCurrent(context);  // if it fails, so does the call that needs it
    }
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    if (previous_ != nullptr) api_.cuCtxSetCurrent(previous_);
  }

 private:
  const Driver& api_;
  Context previous_ = nullptr;
};

/// A GPU's primary context, which lasts as long as the process.
struct Connection {
  const Driver& api;
  Context context = nullptr;
  Extent max_cubes{};

  [[nodiscard]] CurrentContext enter() const { return {api, context}; }

  struct Relaxed {
    CurrentContext current;
    RelaxedCapture mode;
  };
  /// For any call but one that only queues work.
  [[nodiscard]] Relaxed enter_relaxed() const { return {enter(), RelaxedCapture(api)}; }
};

}  // namespace cubist::cuda
