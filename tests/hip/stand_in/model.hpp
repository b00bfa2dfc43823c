#pragma once

// What a test can set and see of the stand-in for HIP.

// NOLINTBEGIN(readability-identifier-naming): AMD's names
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
// NOLINTEND(readability-identifier-naming)
#include <hip/hip_runtime_api.h>

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#if HIP_VERSION_MAJOR == 5 && HIP_VERSION_MINOR < 3  // the headers are older than user objects
using hipUserObject_t = struct hipUserObject*;
extern "C" {
// NOLINTBEGIN(readability-identifier-naming): AMD's names
hipError_t hipUserObjectCreate(hipUserObject_t* object, void* data, hipHostFn_t destroy,
                               unsigned references, unsigned flags);
hipError_t hipGraphRetainUserObject(hipGraph_t graph, hipUserObject_t object, unsigned references,
                                    unsigned flags);
inline constexpr unsigned hipUserObjectNoDestructorSync = 1;
inline constexpr unsigned hipGraphUserObjectMove = 1;
// NOLINTEND(readability-identifier-naming)
}
#endif

#if HIP_VERSION_MAJOR >= 6  // whose macros would choose the new symbol and struct
#undef hipGetDeviceProperties
#include <hip/hip_deprecated.h>
using OldProperties = hipDeviceProp_tR0000;
extern "C" hipError_t hipGetDeviceProperties(OldProperties* properties, int ordinal);
#else
using OldProperties = hipDeviceProp_t;
#endif

namespace cubist::test::stand_in {

struct Launch {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  std::vector<std::uint64_t> words;
  int gpu;
};

struct Model {
  int version = 70'125'424;
  std::vector<std::string> chips{"gfx942:sramecc+:xnack-", "gfx1100"};
  std::size_t memory_bytes = std::size_t{1} << 30U;
  /// What every wait returns, as after a crash.
  hipError_t fault = hipSuccess;
  bool loads_code = true;

  /// It runs no code. These are called instead, when the host waits for the work.
  std::function<void(const Launch&)> run = [](const Launch& /*launch*/) {};
  std::function<void(std::span<std::byte>)> after_copy_to_host = [](std::span<std::byte>) {};

  int modules_loaded = 0;
  int graph_launches = 0;
  std::size_t bytes_in_use = 0;
};

/// Under a plain symbol, for `dlsym`.
Model& hip_stand_in() asm("hip_stand_in");

}  // namespace cubist::test::stand_in
