#include "devices/cuda/driver.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/shared_library.hpp"
#include "base/unavailable.hpp"
#include "cubist/error.hpp"
#include "hal/gpu_drivers.hpp"

namespace cubist::cuda {
namespace {

std::string describe(const Driver& api, Status status) {
  const char* text = nullptr;
  api.cuGetErrorString(status, &text);
  return std::string(text != nullptr ? text : "unknown error") + " (CUDA error " +
         std::to_string(static_cast<int>(status)) + ")";
}

/// A crash of a kernel or of the hardware, after which every call in the context fails.
bool is_lasting(Status status) {
  constexpr std::array codes{214, 226, 700, 702, 709, 710, 714, 715,
                             716, 717, 718, 719, 721, 810, 911};
  return std::ranges::count(codes, static_cast<int>(status)) != 0;
}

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
#define CUBIST_LOAD(name, suffix, parameters) \
  api.name = library.require<decltype(api.name)>(#name suffix);
  CUBIST_LOAD(cuDriverGetVersion, "", ())
  if (api.cuDriverGetVersion == nullptr) throw too_old("it lacks " + library.failure());
  // The first with `cuGraphInstantiateWithFlags`.
  if (const int version = api.cuda_version(); version < 11'040) {
    throw too_old("it is for CUDA " + std::to_string(version / 1000) + "." +
                  std::to_string(version % 1000 / 10) +
                  ", and Cubist needs driver 470 (CUDA 11.4) or later");
  }
  CUBIST_CUDA_FUNCTIONS(CUBIST_LOAD)
  if (api.cuda_version() >= 12'030) {
    CUBIST_LOAD(cuLaunchKernelEx, "", ())
  }
#undef CUBIST_LOAD
  if (!library.failure().empty()) throw too_old("it lacks " + library.failure());
#define CUBIST_FIND(name) api.name = library.find<decltype(api.name)>(#name)
  CUBIST_FIND(cuTensorMapEncodeTiled);
  CUBIST_FIND(cuLibraryLoadData);
  CUBIST_FIND(cuLibraryGetModule);
  CUBIST_FIND(cuLibraryUnload);
#undef CUBIST_FIND
  hal::gpu_driver_threads.note_start();
  if (const Status status = api.cuInit(0); status != Status::success) {
    throw base::unavailable("NVIDIA's driver does not start: " + describe(api, status),
                            fix_for_no_gpu);
  }
  return api;
}

}  // namespace

void Driver::fail(Status status, std::string_view doing) const {
  const std::string start = "cuda cannot " + std::string(doing) + ": ";
  if (is_lasting(status)) {
    throw Error(ErrorKind::device_lost, start + "the device is lost: " + describe(*this, status));
  }
  throw Error(status == Status::out_of_memory ? ErrorKind::out_of_memory : ErrorKind::driver,
              start + describe(*this, status));
}

int Driver::cuda_version() const {
  int version = 0;
  cuDriverGetVersion(&version);  // fails only for a null pointer
  return version;
}

std::string Driver::version() const {
  return std::to_string(cuda_version()) + " " +
         base::SharedLibrary::file_of(cuInit).filename().string();
}

const Driver& driver() {
  static const Driver api = load();
  return api;
}

}  // namespace cubist::cuda
