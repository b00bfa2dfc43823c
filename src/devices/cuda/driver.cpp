#include "devices/cuda/driver.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>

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

/// A fault in a kernel or in the hardware, after which every call in the context fails.
bool is_lasting(Status status) {
  constexpr std::array codes{214, 226, 700, 702, 709, 710, 714, 715, 716, 717, 718, 719};
  return std::ranges::count(codes, static_cast<int>(status)) != 0;
}

void* find(void* library, const char* symbol) {
  void* address = dlsym(library, symbol);
  if (address == nullptr)
    throw Error(ErrorKind::unavailable,
                "NVIDIA's driver is too old: it lacks " + std::string(symbol));
  return address;
}

Driver load() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw Error(ErrorKind::unavailable,
                "NVIDIA's driver is not installed: " + std::string(dlerror()));
  Driver api;
  api.cuDriverGetVersion =
      reinterpret_cast<decltype(api.cuDriverGetVersion)>(find(library, "cuDriverGetVersion"));
  // The first with `cuGraphInstantiateWithFlags`.
  if (const int version = api.cuda_version(); version < 11'040) {
    throw Error(ErrorKind::unavailable, "NVIDIA's driver is too old: it is for CUDA " +
                                            std::to_string(version / 1000) + "." +
                                            std::to_string(version % 1000 / 10) +
                                            ", and Cubist needs driver 470 (CUDA 11.4) or later");
  }
#define CUBIST_LOAD(name, suffix, parameters) \
  api.name = reinterpret_cast<decltype(api.name)>(find(library, #name suffix));
  CUBIST_CUDA_FUNCTIONS(CUBIST_LOAD)
#undef CUBIST_LOAD
  api.cuTensorMapEncodeTiled = reinterpret_cast<decltype(api.cuTensorMapEncodeTiled)>(
      dlsym(library, "cuTensorMapEncodeTiled"));
  if (api.cuda_version() >= 12'030) {
    api.cuLaunchKernelEx =
        reinterpret_cast<decltype(api.cuLaunchKernelEx)>(find(library, "cuLaunchKernelEx"));
  }
  hal::gpu_driver_threads.note_start();
  if (const Status status = api.cuInit(0); status != Status::success) {
    throw Error(ErrorKind::unavailable, "NVIDIA's driver does not start: " + describe(api, status));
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
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(cuInit), &library);
  return std::to_string(cuda_version()) + " " +
         std::filesystem::weakly_canonical(library.dli_fname).filename().string();
}

const Driver& driver() {
  static const Driver api = load();
  return api;
}

}  // namespace cubist::cuda
