#include "devices/hip/library.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string>

#include "base/unavailable.hpp"

namespace cubist::hip {
namespace {

constexpr std::array sonames{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};

/// The kernel's driver for compute, on Linux and in WSL.
bool may_have_a_gpu() { return access("/dev/kfd", F_OK) == 0 || access("/dev/dxg", F_OK) == 0; }

/// AMD's packages leave their folder off the loader's path.
std::string rocm_folder() {
  const char* root = std::getenv("ROCM_PATH");
  return std::string(root != nullptr && *root != '\0' ? root : "/opt/rocm") + "/lib/";
}

}  // namespace

base::SharedLibrary open_runtime() {
  // Another library's streams and pointers mean nothing to a second copy of the runtime.
  for (const char* name : sonames) {
    if (base::SharedLibrary::is_loaded(name)) return base::SharedLibrary(name);
  }
  // PyTorch's wheels have one without a version.
  if (base::SharedLibrary::is_loaded("libamdhip64.so"))
    return base::SharedLibrary("libamdhip64.so");

  // The runtime brings in a whole LLVM, which is too much to load only to list it as absent.
  if (!may_have_a_gpu()) {
    throw base::unavailable(
        "AMD's compute driver is not running: there is no /dev/kfd",
        "install the amdgpu driver and ROCm 5.7 or later, or start the container with --device "
        "/dev/kfd --device /dev/dri");
  }
  std::string failure;
  for (const std::string& folder : {std::string(), rocm_folder()}) {
    for (const char* name : sonames) {
      base::SharedLibrary library((folder + name).c_str());
      if (library.is_open()) return library;
      // One that is there and does not load says more than one that is not there.
      const bool is_missing = library.failure().starts_with(folder + name + ": cannot open");
      if (failure.empty() || !is_missing) failure = library.failure();
    }
  }
  throw base::unavailable("ROCm's HIP runtime is not installed: " + failure,
                          "install ROCm 5.7 or later (AMD's packages: rocm-hip-runtime), and set "
                          "ROCM_PATH unless it is /opt/rocm; no compiler is needed");
}

}  // namespace cubist::hip
