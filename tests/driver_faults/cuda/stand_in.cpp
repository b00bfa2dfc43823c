// Stands in for NVIDIA's driver of any version, with a GPU of any generation that runs nothing.

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "devices/cuda/driver.hpp"

namespace {

using namespace cubist::cuda;
using cubist::cuda_like::DeviceHandle;

int setting(const char* name) { return std::stoi(std::getenv(name)); }

Status sync_status() {
  return static_cast<Status>(std::getenv("STAND_IN_FAULT") != nullptr ? setting("STAND_IN_FAULT")
                                                                      : 0);
}

/// As the driver does, refuses PTX that is newer than itself.
Status take_ptx(const void* image) {
  const char* directive = std::strstr(static_cast<const char*>(image), ".version ");
  if (directive == nullptr) return Status::success;
  const int version = (10 * (directive[9] - '0')) + (directive[11] - '0');
  constexpr int unsupported_ptx_version = 222;
  return static_cast<Status>(version <= setting("STAND_IN_PTX") ? 0 : unsupported_ptx_version);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

Status cuDriverGetVersion(int* version) {
  *version = setting("STAND_IN_CUDA");
  return Status::success;
}

Status cuDeviceGetCount(int* count) {
  *count = 1;
  return Status::success;
}

Status cuDeviceGetAttribute(int* value, int which, DeviceHandle /*device*/) {
  const int capability = setting("STAND_IN_CAPABILITY");
  const int shared_kilobytes =
      std::getenv("STAND_IN_SHARED_KB") != nullptr ? setting("STAND_IN_SHARED_KB") : 48;
  *value = which == attribute::compute_capability_major   ? capability / 10
           : which == attribute::compute_capability_minor ? capability % 10
           : which == attribute::multiprocessor_count     ? 80
                                                          : shared_kilobytes << 10;
  return Status::success;
}

Status cuDeviceTotalMem_v2(std::size_t* bytes) {
  *bytes = std::size_t{8} << 30U;
  return Status::success;
}

/// Addresses that nothing is behind.
Status cuMemAlloc_v2(std::uint64_t* address, std::size_t bytes) {
  static std::uint64_t next = std::uint64_t{1} << 40U;
  *address = std::exchange(next, next + ((bytes / 512) + 1) * 512);
  return Status::success;
}

Status cuMemHostAlloc(void** pointer, std::size_t bytes) {
  *pointer = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return Status::success;
}

Status cuTensorMapEncodeTiled() { return Status::success; }

Status cuStreamSynchronize() { return sync_status(); }

Status cuLinkAddData_v2(Link /*link*/, int /*type*/, const void* data) { return take_ptx(data); }

Status cuLinkComplete(Link /*link*/, const void** cubin, std::size_t* bytes) {
  *cubin = "";
  *bytes = 0;
  return Status::success;
}

Status cuModuleLoadDataEx(Module* /*module*/, const void* image) { return take_ptx(image); }
}
// NOLINTEND(readability-identifier-naming)
