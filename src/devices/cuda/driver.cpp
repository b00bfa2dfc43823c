#include "devices/cuda/driver.hpp"

#include <array>
#include <string>

#include "base/shared_library.hpp"
#include "base/unavailable.hpp"
#include "cubist/error.hpp"
#include "hal/gpu_drivers.hpp"

namespace cubist::cuda {
namespace {

constexpr std::array lasting_failures{214, 226, 700, 702, 709, 710, 714, 715,
                                      716, 717, 718, 719, 721, 810, 911};

Error too_old(const std::string& evidence) {
  return base::unavailable("NVIDIA's driver is too old: " + evidence, "update NVIDIA's driver");
}

Driver load() {
  base::SharedLibrary library("libcuda.so.1");
  if (!library.is_open()) {
    throw base::unavailable("NVIDIA's driver is not installed: " + library.failure(),
                            "install NVIDIA's driver (Debian: nvidia-driver), or start the "
                            "container with --gpus all; no CUDA toolkit is needed");
  }
  Driver api;
  api.dialect = {.backend = "cuda",
                 .lasting_failures = lasting_failures,
                 .attribute_max_grid_x = attribute::max_grid_x,
                 .attribute_multiprocessors = attribute::multiprocessor_count,
                 .memory_type_device = memory_type_device};
#define CUBIST_LOAD_SHARED(member, cuda, hip, parameters) \
  api.member = library.require<decltype(api.member)>(#cuda);
#define CUBIST_LOAD(name, suffix, parameters) \
  api.name = library.require<decltype(api.name)>(#name suffix);
  CUBIST_LOAD_SHARED(get_version, cuDriverGetVersion, , ())
  if (api.get_version == nullptr) throw too_old("it lacks " + library.failure());
  // The first with `cuGraphInstantiateWithFlags`.
  if (const int version = api.cuda_version(); version < 11'040) {
    throw too_old("it is for CUDA " + std::to_string(version / 1000) + "." +
                  std::to_string(version % 1000 / 10) +
                  ", and Cubist needs driver 470 (CUDA 11.4) or later");
  }
  CUBIST_CUDA_LIKE_FUNCTIONS(CUBIST_LOAD_SHARED)
  CUBIST_CUDA_FUNCTIONS(CUBIST_LOAD)
  if (api.cuda_version() >= 12'030) {
    CUBIST_LOAD(cuLaunchKernelEx, "", ())
  }
#undef CUBIST_LOAD
#undef CUBIST_LOAD_SHARED
  if (!library.failure().empty()) throw too_old("it lacks " + library.failure());
#define CUBIST_FIND(name) api.name = library.find<decltype(api.name)>(#name)
  CUBIST_FIND(cuTensorMapEncodeTiled);
  CUBIST_FIND(cuLibraryLoadData);
  CUBIST_FIND(cuLibraryGetModule);
  CUBIST_FIND(cuLibraryUnload);
#undef CUBIST_FIND
  api.get_context = api.cuCtxGetCurrent;
  api.set_context = api.cuCtxSetCurrent;
  api.retain_context = api.cuDevicePrimaryCtxRetain;
  api.copy = api.cuMemcpyAsync;
  hal::gpu_driver_threads.note_start();
  if (const Status status = api.init(0); status != Status::success) {
    throw base::unavailable("NVIDIA's driver does not start: " + api.describe(status),
                            fix_for_no_gpu);
  }
  return api;
}

}  // namespace

std::string Driver::describe(Status status) const {
  const char* text = nullptr;
  cuGetErrorString(status, &text);
  return std::string(text != nullptr ? text : "unknown error") + " (CUDA error " +
         std::to_string(static_cast<int>(status)) + ")";
}

void Driver::require_borrowable(StreamHandle stream, Context current) const {
  if (stream == as_pointer(cuda_like::stream_per_thread)) {
    throw Error(ErrorKind::invalid_argument,
                "cannot adopt CU_STREAM_PER_THREAD, which is another stream on each thread, while "
                "any thread may use a Stream: pass one from cuStreamCreate");
  }
  Context context = nullptr;
  if (cuStreamGetCtx(stream, &context) != Status::success || context != current)
    throw Error(ErrorKind::invalid_argument, "the CUstream is not of this GPU's primary context");
}

const Driver& driver() {
  static const Driver api = load();
  return api;
}

}  // namespace cubist::cuda
