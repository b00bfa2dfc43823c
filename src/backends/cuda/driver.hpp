#pragma once

// The part of NVIDIA's driver API that Cubist uses. It is declared here and opened at run time, so
// that neither building nor starting needs CUDA.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cubist::cuda {

enum class Status : int {  // NOLINT(performance-enum-size): the driver's
  success = 0,
  out_of_memory = 2,
};
using DeviceHandle = int;
using Address = std::uint64_t;
using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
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
inline constexpr int jit_error_log_buffer = 5;
inline constexpr int jit_error_log_buffer_size = 6;
inline constexpr std::uintptr_t launch_buffer_pointer = 1;
inline constexpr std::uintptr_t launch_buffer_size = 2;

// X(name, the symbol's suffix, parameters)
// clang-format off
#define CUBIST_CUDA_FUNCTIONS(X)                                                                \
  X(cuInit, "", (unsigned flags))                                                               \
  X(cuGetErrorString, "", (Status status, const char** text))                                   \
  X(cuDeviceGetCount, "", (int* count))                                                         \
  X(cuDeviceGet, "", (DeviceHandle* device, int ordinal))                                       \
  X(cuDeviceGetName, "", (char* name, int size, DeviceHandle device))                           \
  X(cuDeviceGetAttribute, "", (int* value, int attribute, DeviceHandle device))                 \
  X(cuDeviceTotalMem, "_v2", (std::size_t* bytes, DeviceHandle device))                         \
  X(cuDevicePrimaryCtxRetain, "", (Context* context, DeviceHandle device))                      \
  X(cuCtxGetCurrent, "", (Context* context))                                                    \
  X(cuCtxSetCurrent, "", (Context context))                                                     \
  X(cuStreamCreate, "", (Stream* stream, unsigned flags))                                       \
  X(cuStreamSynchronize, "", (Stream stream))                                                   \
  X(cuMemAlloc, "_v2", (Address* address, std::size_t bytes))                                   \
  X(cuMemFree, "_v2", (Address address))                                                        \
  X(cuMemsetD8Async, "", (Address to, unsigned char value, std::size_t bytes, Stream stream))   \
  X(cuMemcpyHtoDAsync, "_v2", (Address to, const void* from, std::size_t bytes, Stream stream)) \
  X(cuMemcpyDtoHAsync, "_v2", (void* to, Address from, std::size_t bytes, Stream stream))       \
  X(cuModuleLoadDataEx, "", (Module* module, const void* image, unsigned option_count,          \
                             int* options, void** values))                                      \
  X(cuModuleUnload, "", (Module module))                                                        \
  X(cuModuleGetFunction, "", (Function* function, Module module, const char* name))             \
  X(cuFuncSetAttribute, "", (Function function, int attribute, int value))                      \
  X(cuLaunchKernel, "", (Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,  \
                         unsigned block_x, unsigned block_y, unsigned block_z,                  \
                         unsigned shared_bytes, Stream stream, void** parameters, void** extra))
// clang-format on

struct Driver {
#define CUBIST_MEMBER(name, suffix, parameters) Status(*name) parameters = nullptr;
  CUBIST_CUDA_FUNCTIONS(CUBIST_MEMBER)  // NOLINT(readability-identifier-naming): NVIDIA's names
#undef CUBIST_MEMBER

  /// Throws unless the call succeeded. `doing` completes "cannot ...".
  void check(Status status, std::string_view doing) const {
    if (status != Status::success) fail(status, doing);
  }
  [[noreturn]] void fail(Status status, std::string_view doing) const;
};

/// The driver, loaded and initialised. Throws `ErrorKind::unavailable` with the reason.
const Driver& driver();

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

}  // namespace cubist::cuda
