#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "devices/vulkan/adapter.hpp"

struct VmaAllocator_T;
struct VmaAllocation_T;

namespace cubist::vulkan {

enum class Purpose : std::uint8_t {
  device,
  upload,    ///< The host only writes it.
  transfer,  ///< The host reads it too.
};

/// A buffer and its memory. It must not be destroyed while the device uses it.
struct Buffer {
  struct Free {
    VmaAllocator_T* allocator;
    VkBuffer buffer;
    void operator()(VmaAllocation_T* allocation) const;
  };
  std::unique_ptr<VmaAllocation_T, Free> allocation;
  VkDeviceAddress address = 0;
  std::size_t bytes = 0;
  std::byte* mapped = nullptr;  ///< Coherent. Null for `Purpose::device`.

  [[nodiscard]] VkBuffer handle() const { return allocation.get_deleter().buffer; }
};

/// Vulkan Memory Allocator. It lasts as long as the process, and any thread may use it.
class Allocator {
 public:
  Allocator(const Adapter& adapter, const Connection& api);
  [[nodiscard]] Buffer allocate(std::size_t bytes, Purpose purpose) const;

 private:
  const Connection& api_;
  std::uint64_t max_bytes_;
  VmaAllocator_T* allocator_ = nullptr;
};

}  // namespace cubist::vulkan
