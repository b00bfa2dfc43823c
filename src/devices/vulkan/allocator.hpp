#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "devices/vulkan/adapter.hpp"

struct VmaAllocator_T;

namespace cubist::vulkan {

enum class Purpose : std::uint8_t {
  device,
  upload,    ///< The host only writes it.
  transfer,  ///< The host reads it too.
};

/// A buffer and its memory. It must not be destroyed while the device uses it.
struct Buffer {
  Owned<VkBuffer> owned;  ///< Null if it is the application's.
  VkBuffer handle = nullptr;
  VkDeviceAddress address = 0;
  std::size_t bytes = 0;
  std::byte* mapped = nullptr;  ///< Coherent. Null for `Purpose::device`.
};

/// Vulkan Memory Allocator. Any thread may use it.
class Allocator {
 public:
  Allocator(const Adapter& adapter, const Connection& api);
  [[nodiscard]] Buffer allocate(std::size_t bytes, Purpose purpose) const;
  /// The start of one of the application's.
  [[nodiscard]] Buffer adopt(VkBuffer buffer, std::size_t bytes) const;

 private:
  [[nodiscard]] VkDeviceAddress address_of(VkBuffer buffer) const;

  const Connection& api_;
  std::uint64_t max_bytes_;
  Owned<VmaAllocator_T*> allocator_;
};

}  // namespace cubist::vulkan
