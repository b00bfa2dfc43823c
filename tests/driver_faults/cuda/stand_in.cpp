// Stands in for NVIDIA's driver of any version, with a GPU of any generation that runs nothing.

#include <cstdlib>
#include <cstring>
#include <string>

#include "devices/cuda/driver.hpp"

namespace {

using namespace cubist::cuda;

int setting(const char* name) { return std::stoi(std::getenv(name)); }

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
  *value = which == attribute::compute_capability_major   ? capability / 10
           : which == attribute::compute_capability_minor ? capability % 10
                                                          : 48 << 10;
  return Status::success;
}

Status cuLinkAddData_v2(Link /*link*/, int /*type*/, const void* data) { return take_ptx(data); }

Status cuLinkComplete(Link /*link*/, const void** cubin, std::size_t* bytes) {
  *cubin = "";
  *bytes = 0;
  return Status::success;
}

Status cuModuleLoadDataEx(Module* /*module*/, const void* image) { return take_ptx(image); }
}
// NOLINTEND(readability-identifier-naming)
