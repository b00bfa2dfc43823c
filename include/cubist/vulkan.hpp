#pragma once

/// @file
/// Kernels on the application's own Vulkan device and buffers, so that it draws their results
/// without a copy. This needs no Vulkan header, and is not part of `cubist/cubist.hpp`.

#include <cstddef>
#include <cstdint>

#include "cubist/runtime/device.hpp"
#include "cubist/runtime/interop.hpp"

/// @cond
// NOLINTBEGIN(readability-identifier-naming): Vulkan's names
struct VkInstance_T;
struct VkPhysicalDevice_T;
struct VkDevice_T;
struct VkBuffer_T;
struct VkSemaphore_T;
struct VkDeviceCreateInfo;
// NOLINTEND(readability-identifier-naming)
/// @endcond

namespace cubist {

/// The application's device. It needs Vulkan 1.2, with the features `bufferDeviceAddress`,
/// `timelineSemaphore` and `vulkanMemoryModel`.
struct VulkanHandles {
  VkInstance_T* instance = nullptr;               ///< A `VkInstance`.
  VkPhysicalDevice_T* physical_device = nullptr;  ///< A `VkPhysicalDevice`.
  VkDevice_T* device = nullptr;                   ///< A `VkDevice`.
  /// What `device` was made with. Kernels use only the features and extensions that it enables.
  const VkDeviceCreateInfo* create_info = nullptr;
  /// @{
  /// A compute queue. The application may use it too, but not during a call to Cubist.
  std::uint32_t queue_family = 0;
  std::uint32_t queue_index = 0;
  /// @}
};

/// A `vulkan` device over the application's. Each call gives a new one.
CUBIST_API Device adopt_device(const VulkanHandles& handles, const DeviceOptions& options = {});

/// Waits for an adopted device, and destroys all that Cubist made on it, so that `vkDestroyDevice`
/// may follow. Its buffers and graphs may be dropped later, but using them throws.
CUBIST_API void release_device(const Device& device);

/// `count` elements of an adopted device's `VkBuffer`, from `offset_bytes` on. Its usage must have
/// `SHADER_DEVICE_ADDRESS`, `STORAGE_BUFFER`, `TRANSFER_SRC` and `TRANSFER_DST`.
CUBIST_API AnyBuffer adopt_buffer(const Stream& stream, Type type, VkBuffer_T* buffer,
                                  std::size_t count, std::size_t offset_bytes = 0,
                                  const AdoptOptions& options = {});
template <Storable T>
Buffer<T> adopt_buffer(const Stream& stream, VkBuffer_T* buffer, std::size_t count,
                       std::size_t offset_bytes = 0, const AdoptOptions& options = {}) {
  return adopt_buffer(stream, detail::storage_type<T>(), buffer, detail::storage_count<T>(count),
                      offset_bytes, options)
      .template as<T>();
}

/// A value of a timeline semaphore.
struct TimelinePoint {
  VkSemaphore_T* semaphore = nullptr;  ///< A `VkSemaphore`.
  std::uint64_t value = 0;             ///< It is reached when the counter is at least this.
};

/// Submits the work so far, and gives the point that it signals. The application's submissions
/// wait for that to see its results.
CUBIST_API TimelinePoint submit(const Stream& stream);

/// Later work waits for a point of the application's, such as the end of a frame that reads a
/// buffer. Its signal must have been submitted.
CUBIST_API void wait_for(const Stream& stream, TimelinePoint point);

}  // namespace cubist
