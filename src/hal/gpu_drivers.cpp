#include "hal/gpu_drivers.hpp"

#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "base/unavailable.hpp"

namespace cubist::hal {

void require_drivers_compiler(std::string_view doing) {
  if (!are_drivers_exiting) return;
  throw Error(ErrorKind::unavailable,
              "cannot " + std::string(doing) +
                  " while the process exits, as in a global's destructor, since a GPU driver's own "
                  "exit handlers destroy its compiler: do it once before main returns");
}

void FirstRun::admit_first(std::string_view kernel) const {
  require_drivers_compiler("run " + std::string(kernel) + " for the first time");
  is_over_ = true;
}

void require_room_under_file_limit(Workarounds workarounds) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const auto memory = static_cast<rlim_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (limit.rlim_cur >= memory || !workarounds.has(Workaround::refuse_under_file_size_limit))
    return;
  throw base::unavailable(
      "lavapipe keeps its memory in a file, and crashes when that reaches this process's "
      "limit of " +
          std::to_string(limit.rlim_cur) + " bytes: run ulimit -f unlimited",
      "lift the limit on file sizes, or use cpu");
}

bool may_have_a_gpu() {
  // Linux's own drivers, then NVIDIA's, Tegra's, WSL's, Qualcomm's and Arm's.
  constexpr std::array nodes{"/dev/dri", "/dev/nvidiactl", "/dev/nvmap",
                             "/dev/dxg", "/dev/kgsl-3d0",  "/dev/mali0"};
  return std::ranges::any_of(nodes, [](const char* node) { return access(node, F_OK) == 0; });
}

void quieten_gpu_drivers() {
  gpu_driver_threads.note_start();
  if (__libc_single_threaded == 0) return;  // another thread might be reading the environment
  if (std::getenv("XDG_RUNTIME_DIR") == nullptr && std::getenv("DISPLAY") == nullptr)
    setenv("NODEVICE_SELECT", "1", 0);
}

}  // namespace cubist::hal
