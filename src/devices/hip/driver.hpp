#pragma once

// The part of AMD's HIP runtime that Cubist uses and CUDA's driver API lacks, for ROCm 5.7 to 7.

#include <array>
#include <cstddef>
#include <cstdint>

#include "devices/cuda_like/driver.hpp"

namespace cubist::hip {

using cuda_like::Address;
using cuda_like::Context;
using cuda_like::Status;
using cuda_like::StreamHandle;

namespace attribute {
inline constexpr int max_grid_x = 29;
inline constexpr int multiprocessor_count = 63;
}  // namespace attribute

inline constexpr unsigned host_memory_coherent = 0x4000'0000;
inline constexpr int copy_by_address = 4;  ///< `hipMemcpyDefault`
inline constexpr std::uintptr_t stream_legacy = 1;
inline constexpr std::uintptr_t launch_end = 3;

/// ROCm 5's `hipDeviceProp_t`. Later versions have another under a new symbol, and keep this one
/// under the old.
struct alignas(8) Properties {
  std::array<std::byte, 396> before;
  std::array<char, 256> architecture;  ///< `gcnArchName`
  std::array<std::byte, 140> after;
};

// X(name, result, parameters)
// clang-format off
#define CUBIST_HIP_FUNCTIONS(X)                                                                    \
  X(hipGetErrorString, const char*, (Status status))                                               \
  X(hipGetLastError, Status, ())                                                                   \
  X(hipGetDevice, Status, (int* ordinal))                                                          \
  X(hipSetDevice, Status, (int ordinal))                                                           \
  X(hipGetDeviceProperties, Status, (Properties* properties, int ordinal))                         \
  X(hipGetStreamDeviceId, int, (StreamHandle stream))                                              \
  X(hipMemcpyAsync, Status,                                                                        \
    (Address to, Address from, std::size_t bytes, int direction, StreamHandle stream))
// clang-format on

struct Driver final : cuda_like::Driver {
#define CUBIST_MEMBER(name, Result, parameters) Result(*name) parameters = nullptr;
  CUBIST_HIP_FUNCTIONS(CUBIST_MEMBER)  // NOLINT(readability-identifier-naming): AMD's names
#undef CUBIST_MEMBER

  /// Such as "6.2.41134".
  [[nodiscard]] std::string release() const;

  [[nodiscard]] std::string describe(Status status) const override;
  void forget_failure() const override;
  void require_borrowable(StreamHandle stream, Context current) const override;
};

/// The runtime, loaded and initialised. Throws `ErrorKind::unavailable` with the reason.
const Driver& driver();

inline constexpr std::string_view fix_for_no_gpu =
    "make sure that rocminfo lists a GPU, that you are in the group that owns /dev/kfd, and that "
    "HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES do not hide it";

}  // namespace cubist::hip
