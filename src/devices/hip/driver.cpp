#include "devices/hip/driver.hpp"

#include <string>

#include "base/unavailable.hpp"
#include "cubist/error.hpp"
#include "devices/hip/library.hpp"
#include "hal/gpu_drivers.hpp"

namespace cubist::hip {
namespace {

using cuda_like::as_pointer;

constexpr int rocm(int major, int minor) { return (major * 10'000'000) + (minor * 100'000); }

/// CUDA's 709 is not among them: HIP gives it for any stream that it does not know.
constexpr std::array lasting_failures{214, 700, 702, 710, 719};

cuda_like::Dialect dialect_of(int version) {
  return {.backend = "hip",
          .lasting_failures = lasting_failures,
          .attribute_max_grid_x = attribute::max_grid_x,
          .attribute_multiprocessors = attribute::multiprocessor_count,
          .memory_type_device = version >= rocm(6, 0) ? 2U : 1U,
          // Otherwise the host is sure to see a copy only after a wait for the whole stream.
          .pinned_flags = cuda_like::host_memory_portable | host_memory_coherent,
          .ties_events_to_streams = true,
          .graphs_need = version >= rocm(6, 2) ? "" : "ROCm 6.2"};
}

// A thread has a current GPU in place of a context, and is never without one.
Context context_of(int ordinal) { return static_cast<Context>(as_pointer(ordinal + 1)); }
int ordinal_of(Context context) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(context)) - 1;
}

void adapt_to_cuda(Driver& api) {
  api.get_context = [](Context* context) {
    int ordinal = 0;
    const Status status = driver().hipGetDevice(&ordinal);
    *context = context_of(ordinal);
    return status;
  };
  api.set_context = [](Context context) { return driver().hipSetDevice(ordinal_of(context)); };
  api.retain_context = [](Context* context, cuda_like::DeviceHandle ordinal) {
    *context = context_of(ordinal);
    return Status::success;
  };
  api.copy = [](Address to, Address from, std::size_t bytes, StreamHandle stream) {
    return driver().hipMemcpyAsync(to, from, bytes, copy_by_address, stream);
  };
}

Error too_old(const std::string& evidence) {
  return base::unavailable("ROCm is too old: " + evidence, "install ROCm 5.7 or later");
}

Driver load() {
  base::SharedLibrary library = open_runtime();
  Driver api;
#define CUBIST_LOAD_SHARED(member, cuda, hip, parameters) \
  api.member = library.require<decltype(api.member)>(#hip);
#define CUBIST_LOAD(name, Result, parameters) CUBIST_LOAD_SHARED(name, , name, parameters)
  CUBIST_CUDA_LIKE_FUNCTIONS(CUBIST_LOAD_SHARED)
  CUBIST_HIP_FUNCTIONS(CUBIST_LOAD)
#undef CUBIST_LOAD
#undef CUBIST_LOAD_SHARED
  if (!library.failure().empty()) throw too_old("its HIP runtime lacks " + library.failure());
  hal::gpu_driver_threads.note_start();  // any call starts it
  if (const Status status = api.init(0); status != Status::success) {
    api.forget_failure();
    throw base::unavailable("HIP does not start: " + api.describe(status), fix_for_no_gpu);
  }
  if (api.version_number() < rocm(5, 7)) throw too_old("it has HIP " + api.release());
  api.dialect = dialect_of(api.version_number());
  adapt_to_cuda(api);
  return api;
}

}  // namespace

std::string Driver::release() const {
  const int version = version_number();
  return std::to_string(version / rocm(1, 0)) + "." +
         std::to_string(version % rocm(1, 0) / rocm(0, 1)) + "." +
         std::to_string(version % rocm(0, 1));
}

std::string Driver::describe(Status status) const {
  const char* text = hipGetErrorString(status);
  return std::string(text != nullptr ? text : "unknown error") + " (HIP error " +
         std::to_string(static_cast<int>(status)) + ")";
}

/// Since ROCm 7 a thread's error stays until it is read, and PyTorch reads it after each launch.
void Driver::forget_failure() const { hipGetLastError(); }

void Driver::require_borrowable(StreamHandle stream, Context current) const {
  const auto refuse = [](const char* message) {
    throw Error(ErrorKind::invalid_argument, message);
  };
  if (stream == as_pointer(cuda_like::stream_per_thread)) {
    refuse(
        "cannot adopt hipStreamPerThread, which is another stream on each thread, while any thread "
        "may use a Stream: pass one from hipStreamCreate");
  }
  if (stream == as_pointer(stream_legacy))
    refuse("cannot adopt hipStreamLegacy, which not all of HIP takes: pass null for that stream");
  if (hipGetStreamDeviceId(stream) != ordinal_of(current))
    refuse("the hipStream_t is not a stream of this GPU");
}

const Driver& driver() {
  static const Driver api = load();
  return api;
}

}  // namespace cubist::hip
