#include "backends/cuda/driver.hpp"

#include <dlfcn.h>

#include <string>

#include "cubist/error.hpp"

namespace cubist::cuda {
namespace {

std::string describe(const Driver& api, Status status) {
  const char* text = nullptr;
  api.cuGetErrorString(status, &text);
  return std::string(text != nullptr ? text : "unknown error") + " (CUDA error " +
         std::to_string(static_cast<int>(status)) + ")";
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
#define CUBIST_LOAD(name, suffix, parameters) \
  api.name = reinterpret_cast<decltype(api.name)>(find(library, #name suffix));
  CUBIST_CUDA_FUNCTIONS(CUBIST_LOAD)
#undef CUBIST_LOAD
  if (const Status status = api.cuInit(0); status != Status::success) {
    throw Error(ErrorKind::unavailable, "NVIDIA's driver does not start: " + describe(api, status));
  }
  return api;
}

}  // namespace

void Driver::fail(Status status, std::string_view doing) const {
  throw Error(status == Status::out_of_memory ? ErrorKind::out_of_memory : ErrorKind::driver,
              "cuda cannot " + std::string(doing) + ": " + describe(*this, status));
}

const Driver& driver() {
  static const Driver api = load();
  return api;
}

}  // namespace cubist::cuda
