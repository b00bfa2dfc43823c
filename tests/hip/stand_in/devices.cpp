// Stands in for HIP: its GPUs and its errors.

#include <cstdlib>
#include <cstring>
#include <utility>

#include "hip/stand_in/state.hpp"

namespace cubist::test::stand_in {
namespace {

thread_local hipError_t last_error = hipSuccess;

int gpu_count() { return static_cast<int>(hip_stand_in().chips.size()); }

}  // namespace

Model& hip_stand_in() {
  static Model& model = []() -> Model& {
    Model& first = *new Model;
    if (const char* chip = std::getenv("STAND_IN_CHIP")) first.chips = {chip};
    return first;
  }();
  return model;
}

hipError_t refuse(hipError_t error) { return last_error = error; }

}  // namespace cubist::test::stand_in

using namespace cubist::test::stand_in;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
hipError_t hipInit(unsigned flags) {
  if (gpu_count() == 0) return refuse(hipErrorNoDevice);
  return flags == 0 ? hipSuccess : refuse(hipErrorInvalidValue);
}

hipError_t hipRuntimeGetVersion(int* version) {
  *version = hip_stand_in().version;
  return hipSuccess;
}

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }
const char* hipGetErrorString(hipError_t /*error*/) { return "the stand-in refuses"; }

hipError_t hipGetDeviceCount(int* count) {
  *count = gpu_count();
  return hipSuccess;
}

hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) {
  *device = ordinal;
  return ordinal < gpu_count() ? hipSuccess : refuse(hipErrorInvalidDevice);
}

hipError_t hipGetDevice(int* ordinal) {
  *ordinal = current_gpu;
  return hipSuccess;
}

hipError_t hipSetDevice(int ordinal) {
  if (ordinal < 0 || ordinal >= gpu_count()) return refuse(hipErrorInvalidDevice);
  current_gpu = ordinal;
  return hipSuccess;
}

hipError_t hipDeviceGetName(char* name, int size, hipDevice_t /*device*/) {
  std::strncpy(name, "Stand-in", size);
  return hipSuccess;
}

hipError_t hipDeviceTotalMem(std::size_t* bytes, hipDevice_t /*device*/) {
  *bytes = hip_stand_in().memory_bytes;
  return hipSuccess;
}

hipError_t hipGetDeviceProperties(OldProperties* properties, int ordinal) {
  std::memset(properties, '?', sizeof *properties);
  std::strncpy(properties->gcnArchName, hip_stand_in().chips.at(ordinal).c_str(),
               sizeof properties->gcnArchName - 1);
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int /*ordinal*/) {
  switch (attribute) {
    case hipDeviceAttributeMultiprocessorCount: *value = 304; break;
    case hipDeviceAttributeMaxGridDimX: *value = INT32_MAX; break;
    case hipDeviceAttributeMaxGridDimY:
    case hipDeviceAttributeMaxGridDimZ: *value = 65'536; break;
    default: return refuse(hipErrorInvalidValue);
  }
  return hipSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
