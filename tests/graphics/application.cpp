#include "graphics/application.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace cubist::test {
namespace {

void* in_loader(const char* name) {
  static void* const loader = dlopen("libvulkan.so.1", RTLD_NOW);
  return dlsym(loader, name);
}

void require(VkResult result) {
  if (result != VK_SUCCESS) throw std::runtime_error("Vulkan error " + std::to_string(result));
}

}  // namespace

#define VK(name) reinterpret_cast<PFN_vk##name>(in_loader("vk" #name))

Application::Application(bool has_memory_model) {
  const VkApplicationInfo about{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo instance{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                      .pApplicationInfo = &about};
  require(VK(CreateInstance)(&instance, nullptr, &instance_));
  std::uint32_t one = 1;
  VK(EnumeratePhysicalDevices)(instance_, &one, &physical_);
  queues_ = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
             .queueCount = 1,
             .pQueuePriorities = &priority_};
  features_ = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
               .timelineSemaphore = VK_TRUE,
               .bufferDeviceAddress = VK_TRUE,
               .vulkanMemoryModel = has_memory_model ? VK_TRUE : VK_FALSE};
  request_ = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
              .pNext = &features_,
              .queueCreateInfoCount = 1,
              .pQueueCreateInfos = &queues_};
  require(VK(CreateDevice)(physical_, &request_, nullptr, &device_));
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
  require(VK(CreateCommandPool)(device_, &pool, nullptr, &pool_));
  const VkSemaphoreTypeCreateInfo timeline{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                           .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                        .pNext = &timeline};
  require(VK(CreateSemaphore)(device_, &semaphore, nullptr, &frames_.semaphore));
}

Application::~Application() {
  VK(DeviceWaitIdle)(device_);
  for (const auto& [buffer, memory] : buffers_) {
    VK(DestroyBuffer)(device_, buffer, nullptr);
    VK(FreeMemory)(device_, memory, nullptr);
  }
  VK(DestroySemaphore)(device_, frames_.semaphore, nullptr);
  VK(DestroyCommandPool)(device_, pool_, nullptr);
  VK(DestroyDevice)(device_, nullptr);
  VK(DestroyInstance)(instance_, nullptr);
}

VulkanHandles Application::handles() const { return {instance_, physical_, device_, &request_}; }

Application::Mapped Application::make_buffer(std::size_t count) {
  auto& [buffer, memory] = buffers_.emplace_back();
  const VkBufferCreateInfo shape{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = count * sizeof(int),
      .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
  require(VK(CreateBuffer)(device_, &shape, nullptr, &buffer));
  VkMemoryRequirements needs{};
  VK(GetBufferMemoryRequirements)(device_, buffer, &needs);
  VkPhysicalDeviceMemoryProperties kinds{};
  VK(GetPhysicalDeviceMemoryProperties)(physical_, &kinds);
  std::uint32_t kind = 0;
  while ((kinds.memoryTypes[kind].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) == 0)
    ++kind;
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo request{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                     kind};
  require(VK(AllocateMemory)(device_, &request, nullptr, &memory));
  require(VK(BindBufferMemory)(device_, buffer, memory, 0));
  void* mapped = nullptr;
  require(VK(MapMemory)(device_, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
  return {buffer, {static_cast<int*>(mapped), count}};
}

TimelinePoint Application::copy(const Mapped& from, const Mapped& to, TimelinePoint after) {
  const VkCommandBufferAllocateInfo one{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = pool_,
                                        .commandBufferCount = 1};
  VkCommandBuffer commands = nullptr;
  require(VK(AllocateCommandBuffers)(device_, &one, &commands));
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  require(VK(BeginCommandBuffer)(commands, &begin));
  const VkBufferCopy all{0, 0, from.values.size_bytes()};
  VK(CmdCopyBuffer)(commands, from.buffer, to.buffer, 1, &all);
  const VkMemoryBarrier shown{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                              VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
  const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_TRANSFER_BIT;
  VK(CmdPipelineBarrier)(commands, stage, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &shown, 0, nullptr, 0,
                         nullptr);
  require(VK(EndCommandBuffer)(commands));

  ++frames_.value;
  const VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                             nullptr,
                                             1,
                                             &after.value,
                                             1,
                                             &frames_.value};
  const VkSubmitInfo work{VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          &values,
                          1,
                          &after.semaphore,
                          &stage,
                          1,
                          &commands,
                          1,
                          &frames_.semaphore};
  VkQueue queue = nullptr;
  VK(GetDeviceQueue)(device_, 0, 0, &queue);
  require(VK(QueueSubmit)(queue, 1, &work, nullptr));
  return frames_;
}

void Application::wait(TimelinePoint point) const {
  const VkSemaphoreWaitInfo wait{
      VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &point.semaphore, &point.value};
  require(VK(WaitSemaphores)(device_, &wait, UINT64_MAX));
}

}  // namespace cubist::test
