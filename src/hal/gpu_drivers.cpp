#include "hal/gpu_drivers.hpp"

#include <sys/single_threaded.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace cubist::hal {

bool may_have_a_gpu() {
  // Linux's own drivers, then NVIDIA's, Tegra's, WSL's, Qualcomm's and Arm's.
  constexpr std::array nodes{"/dev/dri", "/dev/nvidiactl", "/dev/nvmap",
                             "/dev/dxg", "/dev/kgsl-3d0",  "/dev/mali0"};
  return std::ranges::any_of(nodes, [](const char* node) { return access(node, F_OK) == 0; });
}

void quieten_gpu_drivers() {
  if (__libc_single_threaded == 0) return;  // another thread might be reading the environment
  if (std::getenv("XDG_RUNTIME_DIR") == nullptr && std::getenv("DISPLAY") == nullptr)
    setenv("NODEVICE_SELECT", "1", 0);
}

}  // namespace cubist::hal
