#pragma once

// The part of Vulkan that Cubist uses. The loader is opened at run time.

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

// clang-format off
#define CUBIST_VULKAN_INSTANCE_FUNCTIONS(X)                                                       \
  X(vkEnumeratePhysicalDevices) X(vkEnumerateDeviceExtensionProperties)                           \
  X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceProperties2)                              \
  X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceMemoryProperties)                          \
  X(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)                                            \
  X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkCreateDevice) X(vkGetDeviceProcAddr)

#define CUBIST_VULKAN_DEVICE_FUNCTIONS(X)                                                         \
  X(vkGetDeviceQueue) X(vkQueueSubmit) X(vkGetBufferDeviceAddress)                                \
  X(vkCreateSemaphore) X(vkWaitSemaphores) X(vkGetSemaphoreCounterValue)                          \
  X(vkCreateCommandPool) X(vkResetCommandPool) X(vkAllocateCommandBuffers)                        \
  X(vkBeginCommandBuffer) X(vkEndCommandBuffer)                                                   \
  X(vkCreateShaderModule) X(vkDestroyShaderModule) X(vkCreatePipelineCache)                       \
  X(vkCreatePipelineLayout) X(vkCreateComputePipelines) X(vkDestroyPipeline)                      \
  X(vkCreateQueryPool) X(vkGetQueryPoolResults)                                                   \
  X(vkCmdResetQueryPool) X(vkCmdWriteTimestamp)                                                   \
  X(vkCmdBindPipeline) X(vkCmdPushConstants) X(vkCmdDispatch) X(vkCmdPipelineBarrier)             \
  X(vkCmdCopyBuffer) X(vkCmdFillBuffer) X(vkCmdExecuteCommands)                                   \
  X(vkDestroyCommandPool) X(vkDestroyPipelineCache) X(vkGetPipelineCacheData)
// clang-format on

namespace cubist::vulkan {

// NOLINTBEGIN(readability-identifier-naming): Vulkan's names
#define CUBIST_DECLARE(name) PFN_##name name = nullptr;

/// The loader and the process's one instance.
struct Driver {
  VkInstance instance = nullptr;
  CUBIST_DECLARE(vkGetInstanceProcAddr)
  CUBIST_VULKAN_INSTANCE_FUNCTIONS(CUBIST_DECLARE)
};

/// A logical device. Like the handles that are made once for it, it lasts as long as the process.
struct Connection {
  Connection(VkPhysicalDevice adapter, const VkDeviceCreateInfo& request);

  VkDevice device = nullptr;
  CUBIST_VULKAN_DEVICE_FUNCTIONS(CUBIST_DECLARE)
};

#undef CUBIST_DECLARE
// NOLINTEND(readability-identifier-naming)

/// Throws `ErrorKind::unavailable` if there is no loader or no driver.
const Driver& driver();

inline constexpr std::string_view fix_for_no_driver =
    "install the GPU's Vulkan driver (Debian: mesa-vulkan-drivers or nvidia-vulkan-icd), and "
    "check VK_ICD_FILENAMES and VK_DRIVER_FILES if they are set";

[[noreturn]] void fail(VkResult result, std::string_view doing);
inline void check(VkResult result, std::string_view doing) {
  if (result != VK_SUCCESS) fail(result, doing);
}

/// Calls a function that gives first a count and then that many things.
template <class Thing, class Function, class... Arguments>
std::vector<Thing> list(Function function, Arguments... arguments) {
  std::uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<Thing> things(count);
  function(arguments..., &count, things.data());
  return things;
}

/// Owns a handle of a device.
template <class Handle>
struct Destroy {
  VkDevice device;
  void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*);
  void operator()(Handle handle) const { destroy(device, handle, nullptr); }
};
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle>>;

}  // namespace cubist::vulkan
