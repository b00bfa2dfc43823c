#pragma once

// A Vulkan program of its own, as a renderer is.

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <span>
#include <vector>

#include <cubist/vulkan.hpp>

namespace cubist::test {

class Application {
 public:
  struct Mapped {
    VkBuffer buffer;
    std::span<int> values;
  };

  /// It enables only what Cubist requires, or not even that.
  explicit Application(bool has_memory_model = true);
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application();

  [[nodiscard]] VulkanHandles handles() const;
  Mapped make_buffer(std::size_t count);
  /// Copies all of `from` once `after` is reached, and gives the point of its end.
  TimelinePoint copy(const Mapped& from, const Mapped& to, TimelinePoint after);
  void wait(TimelinePoint point) const;

 private:
  float priority_ = 1;
  VkDeviceQueueCreateInfo queues_{};
  VkPhysicalDeviceVulkan12Features features_{};
  VkDeviceCreateInfo request_{};
  VkInstance instance_ = nullptr;
  VkPhysicalDevice physical_ = nullptr;
  VkDevice device_ = nullptr;
  VkCommandPool pool_ = nullptr;
  TimelinePoint frames_;
  std::vector<std::pair<VkBuffer, VkDeviceMemory>> buffers_;
};

}  // namespace cubist::test
