#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>

namespace cubist::dlpack {

/// `DLManagedTensorVersioned`, which Debian 12's header is too old to have. Another major version
/// may change all that follows the deleter.
struct Versioned {
  std::uint32_t major = 1;
  std::uint32_t minor = 1;  ///< The first with the 8-bit floats.
  void* manager_ctx = nullptr;
  void (*deleter)(Versioned* self) = nullptr;
  std::uint64_t flags = 0;
  DLTensor dl_tensor{};
};
inline constexpr std::uint64_t flag_read_only = 1;

}  // namespace cubist::dlpack
