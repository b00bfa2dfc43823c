#pragma once

// The part of NVIDIA's driver API that Cubist uses and HIP lacks.

#include <array>

#include "devices/cuda_like/driver.hpp"

namespace cubist::cuda {

using cuda_like::Address;
using cuda_like::as_pointer;
using cuda_like::Context;
using cuda_like::Function;
using cuda_like::Module;
using cuda_like::Owned;
using cuda_like::Status;
using cuda_like::StreamHandle;
using Library = struct OpaqueLibrary*;
using Link = struct OpaqueLink*;

namespace attribute {
inline constexpr int max_grid_x = 5;
inline constexpr int multiprocessor_count = 16;
inline constexpr int compute_capability_major = 75;
inline constexpr int compute_capability_minor = 76;
inline constexpr int max_shared_memory_per_block_optin = 97;
}  // namespace attribute

inline constexpr int function_max_dynamic_shared_bytes = 8;
inline constexpr unsigned memory_type_device = 2;
inline constexpr int jit_input_ptx = 1;
inline constexpr int jit_error_log_buffer = 5;
inline constexpr int jit_error_log_buffer_size = 6;
inline constexpr int jit_generate_line_info = 13;
inline constexpr std::uintptr_t launch_end = 0;

/// `CUlaunchAttribute`, for one that is an `int`.
struct LaunchAttribute {
  int id;
  alignas(8) std::array<int, 16> value;
};
inline constexpr int launch_starts_early = 6;

/// `CUlaunchConfig`.
struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  StreamHandle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

// X(name, the symbol's suffix, parameters)
// clang-format off
#define CUBIST_CUDA_FUNCTIONS(X)                                                                  \
  X(cuGetErrorString, "", (Status status, const char** text))                                     \
  X(cuDevicePrimaryCtxRetain, "", (Context* context, cuda_like::DeviceHandle device))             \
  X(cuCtxGetCurrent, "", (Context* context))                                                      \
  X(cuCtxSetCurrent, "", (Context context))                                                       \
  X(cuStreamGetCtx, "", (StreamHandle stream, Context* context))                                  \
  X(cuMemcpyAsync, "", (Address to, Address from, std::size_t bytes, StreamHandle stream))        \
  X(cuLinkCreate, "_v2", (unsigned option_count, int* options, void** values, Link* link))        \
  X(cuLinkAddData, "_v2", (Link link, int type, const void* data, std::size_t bytes,              \
                           const char* name, unsigned option_count, int* options, void** values)) \
  X(cuLinkComplete, "", (Link link, void** cubin, std::size_t* bytes))                            \
  X(cuLinkDestroy, "", (Link link))                                                               \
  X(cuFuncSetAttribute, "", (Function function, int attribute, int value))
// clang-format on

struct Driver final : cuda_like::Driver {
#define CUBIST_MEMBER(name, suffix, parameters) Status(*name) parameters = nullptr;
  CUBIST_CUDA_FUNCTIONS(CUBIST_MEMBER)  // NOLINT(readability-identifier-naming): NVIDIA's names
#undef CUBIST_MEMBER
  /// Null before CUDA 12, whose drivers take no PTX with TMA either.
  // NOLINTNEXTLINE(readability-identifier-naming)
  Status (*cuTensorMapEncodeTiled)(void* map, int type, std::uint32_t rank, Address address,
                                   const std::uint64_t* extents, const std::uint64_t* strides,
                                   const std::uint32_t* box, const std::uint32_t* steps,
                                   int interleave, int swizzle, int promotion, int fill) = nullptr;
  /// Null before CUDA 12.3, whose graphs cannot hold a programmatic dependent launch.
  // NOLINTNEXTLINE(readability-identifier-naming)
  Status (*cuLaunchKernelEx)(const LaunchConfig* config, Function function, void** parameters,
                             void** extra) = nullptr;
  /// Null before CUDA 12.
  // NOLINTBEGIN(readability-identifier-naming)
  Status (*cuLibraryLoadData)(Library* library, const void* code, int* options, void** values,
                              unsigned option_count, int* library_options, void** library_values,
                              unsigned library_option_count) = nullptr;
  Status (*cuLibraryGetModule)(Module* module, Library library) = nullptr;
  Status (*cuLibraryUnload)(Library library) = nullptr;
  // NOLINTEND(readability-identifier-naming)

  /// 12'020 for CUDA 12.2.
  [[nodiscard]] int cuda_version() const { return version_number(); }

  [[nodiscard]] std::string describe(Status status) const override;
  void require_borrowable(StreamHandle stream, Context current) const override;
};

/// The driver, loaded and initialised. Throws `ErrorKind::unavailable` with the reason.
const Driver& driver();

inline constexpr std::string_view fix_for_no_gpu =
    "make sure that nvidia-smi lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it; "
    "restart after an update of the driver";

}  // namespace cubist::cuda
