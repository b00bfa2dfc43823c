#pragma once

// The part of Vulkan that Cubist uses. The loader is opened at run time.

#include <vulkan/vulkan_core.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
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
  X(vkDestroyCommandPool) X(vkDestroyPipelineCache) X(vkGetPipelineCacheData)                     \
  X(vkDestroySemaphore) X(vkDestroyPipelineLayout) X(vkDestroyQueryPool)                          \
  X(vkGetBufferMemoryRequirements) X(vkQueueWaitIdle)
// clang-format on

namespace cubist::vulkan {

// NOLINTBEGIN(readability-identifier-naming): Vulkan's names
#define CUBIST_DECLARE(name) PFN_##name name = nullptr;

/// The loader and an instance.
struct Driver {
  VkInstance instance = nullptr;
  CUBIST_DECLARE(vkGetInstanceProcAddr)
  CUBIST_VULKAN_INSTANCE_FUNCTIONS(CUBIST_DECLARE)
};

class Connection;

/// Has its device destroy a handle, unless that is done already.
struct Destroy {
  const Connection* owner = nullptr;
  std::uint64_t serial = 0;
  void operator()(const void* handle) const;
};
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

/// A logical device, which knows all that has been made on it. Any thread may use it.
class Connection {
 public:
  Connection(const Driver& driver, VkDevice handle);

  template <class Handle>
  Owned<Handle> own(Handle handle,
                    void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*)) const {
    return {handle, on_destroy([=, this] { destroy(device, handle, nullptr); })};
  }
  [[nodiscard]] Destroy on_destroy(std::function<void()> destroy) const;

  /// Destroys every handle, the newest first, though their owners live on.
  void close();
  [[nodiscard]] bool is_open() const { return is_open_; }
  void require_open() const;

  VkDevice device = nullptr;
  CUBIST_VULKAN_DEVICE_FUNCTIONS(CUBIST_DECLARE)

 private:
  friend Destroy;

  std::atomic<bool> is_open_ = true;
  mutable std::mutex mutex_;
  mutable std::uint64_t serials_ = 0;
  mutable std::map<std::uint64_t, std::function<void()>> destructors_;
};

#undef CUBIST_DECLARE
// NOLINTEND(readability-identifier-naming)

/// With Cubist's own instance. Throws `ErrorKind::unavailable` if there is no loader or no driver.
const Driver& driver();
/// With that one, or if it is null a new one.
Driver load_driver(VkInstance instance);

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

bool offers(std::span<const VkExtensionProperties> extensions, std::string_view name);

}  // namespace cubist::vulkan
