#include "devices/vulkan/allocator.hpp"

#include <string>

#define VMA_IMPLEMENTATION
#define VMA_STATS_STRING_ENABLED 0
#include <vma/vk_mem_alloc.h>

#include "cubist/error.hpp"
#include "hal/device.hpp"

namespace cubist::vulkan {

Allocator::Allocator(const Adapter& adapter, const Connection& api)
    : api_(api), max_bytes_(adapter.properties.max_buffer_bytes) {
  const VmaVulkanFunctions functions{.vkGetInstanceProcAddr = adapter.driver.vkGetInstanceProcAddr,
                                     .vkGetDeviceProcAddr = adapter.driver.vkGetDeviceProcAddr};
  const VmaAllocatorCreateInfo request{.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT,
                                       .physicalDevice = adapter.handle,
                                       .device = api.device,
                                       .preferredLargeHeapBlockSize = 16 << 20,
                                       .pVulkanFunctions = &functions,
                                       .instance = adapter.driver.instance,
                                       .vulkanApiVersion = VK_API_VERSION_1_2};
  VmaAllocator allocator = nullptr;
  check(vmaCreateAllocator(&request, &allocator), "start its allocator");
  allocator_ = {allocator, api.on_destroy([=] { vmaDestroyAllocator(allocator); })};
}

Buffer Allocator::allocate(std::size_t bytes, Purpose purpose) const {
  api_.require_open();
  const std::string doing = "allocate " + std::to_string(bytes) + " bytes";
  if (bytes > max_bytes_) {
    throw Error(
        ErrorKind::out_of_memory,
        "vulkan cannot " + doing + ": the driver allows a buffer " + std::to_string(max_bytes_));
  }
  const VkBufferCreateInfo shape{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = (bytes + 3) / 4 * 4,  // it is cleared in words
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  // Device memory is required, so that a full GPU is an error and never a buffer in slow memory.
  // The runtime's pool asks for large pieces, which must go back to the driver when it frees them.
  constexpr std::size_t large = 1 << 20;
  VmaAllocationCreateInfo memory{
      .flags = bytes >= large ? unsigned{VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT} : 0U,
      .usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE,
      .requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  if (purpose != Purpose::device) {
    const VmaAllocationCreateFlags access =
        purpose == Purpose::upload ? VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT
                                   : VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT;
    memory = {.flags = access | VMA_ALLOCATION_CREATE_MAPPED_BIT |
                       VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT,
              .usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST,
              .requiredFlags = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT};
  }
  VkBuffer buffer = nullptr;
  VmaAllocation allocation = nullptr;
  VmaAllocationInfo result{};
  check(vmaCreateBufferWithAlignment(allocator_.get(), &shape, &memory, hal::allocation_alignment,
                                     &buffer, &allocation, &result),
        doing);
  const Destroy destroy = api_.on_destroy(
      [=, allocator = allocator_.get()] { vmaDestroyBuffer(allocator, buffer, allocation); });
  return {{buffer, destroy},
          buffer,
          address_of(buffer),
          bytes,
          static_cast<std::byte*>(result.pMappedData)};
}

Buffer Allocator::adopt(VkBuffer buffer, std::size_t bytes) const {
  api_.require_open();
  const auto refuse = [](const std::string& reason) {
    throw Error(ErrorKind::invalid_argument, "cannot adopt the VkBuffer: " + reason);
  };
  if (buffer == nullptr) refuse("it is null");
  VkMemoryRequirements needs{};
  api_.vkGetBufferMemoryRequirements(api_.device, buffer, &needs);
  if (bytes > needs.size) {
    refuse("the elements end at byte " + std::to_string(bytes) + ", but it has at most " +
           std::to_string(needs.size));
  }
  const VkDeviceAddress address = address_of(buffer);
  if (address == 0 || address % hal::full_alignment != 0)
    refuse("bind its memory at a multiple of 16 bytes, allocated with the DEVICE_ADDRESS flag");
  return {{}, buffer, address, bytes};
}

VkDeviceAddress Allocator::address_of(VkBuffer buffer) const {
  const VkBufferDeviceAddressInfo query{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                        .buffer = buffer};
  return api_.vkGetBufferDeviceAddress(api_.device, &query);
}

}  // namespace cubist::vulkan
