#include "devices/vulkan/adapter.hpp"

#include <algorithm>
#include <span>
#include <thread>

#include "base/unavailable.hpp"
#include "calibration/calibrate.hpp"
#include "cubist/error.hpp"
#include "devices/vulkan/report.hpp"

namespace cubist::vulkan {
namespace {

std::size_t memory_bytes_of(VkPhysicalDevice handle) {
  VkPhysicalDeviceMemoryProperties memory{};
  driver().vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  std::size_t bytes = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
      bytes = std::max<std::size_t>(bytes, heap.size);
  }
  return bytes;
}

/// Throws `ErrorKind::unavailable` if the device cannot run kernels.
Adapter describe(VkPhysicalDevice handle) {
  VkPhysicalDeviceProperties basics{};
  driver().vkGetPhysicalDeviceProperties(handle, &basics);
  const auto need = [&](bool is_there, const std::string& what) {
    if (!is_there)
      throw base::unavailable(basics.deviceName + (" lacks " + what),
                              "update the GPU's driver, or use webgpu, which needs less of it");
  };
  need(basics.apiVersion >= VK_API_VERSION_1_2, "Vulkan 1.2");
  const Report report(handle);
  need(all(report.has_1_2.bufferDeviceAddress), "bufferDeviceAddress");
  need(all(report.has_1_2.vulkanMemoryModel), "vulkanMemoryModel");
  const auto families =
      list<VkQueueFamilyProperties>(driver().vkGetPhysicalDeviceQueueFamilyProperties, handle);
  // A queue without graphics runs beside the desktop's work rather than behind it.
  const auto family =
      std::ranges::max_element(families, {}, [](const VkQueueFamilyProperties& one) {
        return std::pair(all(one.queueFlags & VK_QUEUE_COMPUTE_BIT),
                         !all(one.queueFlags & VK_QUEUE_GRAPHICS_BIT));
      });
  need(all(family->queueFlags & VK_QUEUE_COMPUTE_BIT), "a compute queue");

  const spirv::Profile profile = profile_of(report);
  calibration::require_usable_driver(basics.deviceName, profile.workarounds);
  const bool is_gpu = basics.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
  // Only two vendors tell.
  std::uint32_t multiprocessors =
      std::max(report.nvidia.shaderSMCount, report.amd.activeComputeUnitCount);
  if (multiprocessors == 0 && !is_gpu) multiprocessors = std::thread::hardware_concurrency();
  const auto& most = basics.limits.maxComputeWorkGroupCount;
  return {.handle = handle,
          .type = basics.deviceType,
          .properties = {.description = basics.deviceName,
                         .is_gpu = is_gpu,
                         .multiprocessors = static_cast<int>(std::max(multiprocessors, 1U)),
                         .memory_bytes = memory_bytes_of(handle),
                         .target = profile.target,
                         .max_buffer_bytes = report.of_1_1.maxMemoryAllocationSize},
          .profile = profile,
          .counts_multiprocessors = multiprocessors != 0,
          .queue_family = static_cast<std::uint32_t>(family - families.begin()),
          .max_cubes = {most[0], most[1], most[2]},
          .chooses_plane_size = chooses_plane_size(report),
          .timestamp_bits = family->timestampValidBits,
          .timestamp_seconds = basics.limits.timestampPeriod * 1e-9};
}

std::vector<Adapter> find_adapters() {
  const auto rank = [](const Adapter& adapter) {
    return std::pair(!adapter.properties.is_gpu,
                     adapter.type != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU);
  };
  std::vector<Adapter> found;
  Error reason = base::unavailable("Vulkan finds no device", fix_for_no_driver);
  for (VkPhysicalDevice handle :
       list<VkPhysicalDevice>(driver().vkEnumeratePhysicalDevices, driver().instance)) {
    try {
      const Adapter adapter = describe(handle);
      found.insert(std::ranges::upper_bound(found, rank(adapter), {}, rank), adapter);
    } catch (const Error& error) {
      reason = error;
    }
  }
  if (found.empty()) throw Error(ErrorKind::unavailable, reason.what());
  return found;
}

}  // namespace

Connection Adapter::connect() const {
  // The extensions' features are enabled as offered. Of the core's, some would slow every kernel.
  Report report(handle);
  const VkPhysicalDeviceFeatures core = report.features.features;
  report.features.features = {.shaderFloat64 = core.shaderFloat64,
                              .shaderInt64 = core.shaderInt64,
                              .shaderInt16 = core.shaderInt16};
  report.has_1_1.protectedMemory = VK_FALSE;
  report.has_1_2.bufferDeviceAddressCaptureReplay = VK_FALSE;
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  return {handle,
          {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
           .pNext = &report.features,
           .queueCreateInfoCount = 1,
           .pQueueCreateInfos = &queue,
           .enabledExtensionCount = static_cast<std::uint32_t>(report.extensions.size()),
           .ppEnabledExtensionNames = report.extensions.data()}};
}

const std::vector<Adapter>& adapters() {
  static const auto& all = *new std::vector<Adapter>(find_adapters());
  return all;
}

}  // namespace cubist::vulkan
