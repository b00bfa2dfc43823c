#include "devices/vulkan/adapter.hpp"

#include <algorithm>
#include <span>
#include <thread>

#include <llvm/ADT/StringExtras.h>

#include "base/unavailable.hpp"
#include "calibration/calibrate.hpp"
#include "cubist/error.hpp"
#include "devices/vulkan/enabled.hpp"
#include "devices/vulkan/report.hpp"

namespace cubist::vulkan {
namespace {

std::size_t memory_bytes_of(const Driver& api, VkPhysicalDevice handle) {
  VkPhysicalDeviceMemoryProperties memory{};
  api.vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  std::size_t bytes = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
      bytes = std::max<std::size_t>(bytes, heap.size);
  }
  return bytes;
}

void require_enabled(const Report& report, const VulkanHandles& adopted,
                     std::span<const VkQueueFamilyProperties> families) {
  std::string missing;
  const auto need = [&](VkBool32 is_enabled, const std::string& feature) {
    if (!all(is_enabled)) missing += (missing.empty() ? "" : ", ") + feature;
  };
  need(report.has_1_2.bufferDeviceAddress, "bufferDeviceAddress");
  need(report.has_1_2.timelineSemaphore, "timelineSemaphore");
  need(report.has_1_2.vulkanMemoryModel, "vulkanMemoryModel");
  const std::string start = "cannot adopt the Vulkan device: ";
  if (!missing.empty()) {
    throw Error(ErrorKind::invalid_argument,
                start + "enable " + missing + " in its VkPhysicalDeviceVulkan12Features");
  }
  const VkDeviceCreateInfo& request = *adopted.create_info;
  const auto has_it = [&](const VkDeviceQueueCreateInfo& queues) {
    return queues.queueFamilyIndex == adopted.queue_family &&
           adopted.queue_index < queues.queueCount;
  };
  if (std::ranges::none_of(std::span(request.pQueueCreateInfos, request.queueCreateInfoCount),
                           has_it) ||
      !all(families[adopted.queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT)) {
    throw Error(ErrorKind::invalid_argument,
                start + "it has no compute queue " + std::to_string(adopted.queue_index) +
                    " in family " + std::to_string(adopted.queue_family));
  }
}

/// Two devices on one GPU may differ in these alone, and must not share their kernels.
std::string enabled_beyond_target(const spirv::Profile& profile, const Report& report) {
  std::string flags = ", ";
  for (const bool is_set :
       {profile.has_fma_instruction, profile.aliases_shared_memory, profile.has_narrow_arithmetic,
        profile.has_wide_shared_atomics, chooses_plane_size(report)})
    flags += is_set ? '1' : '0';
  return flags;
}

/// Throws `ErrorKind::unavailable` if the device cannot run kernels.
Adapter describe(const Driver& api, VkPhysicalDevice handle, const VulkanHandles* adopted,
                 std::optional<int> plane_size) {
  VkPhysicalDeviceProperties basics{};
  api.vkGetPhysicalDeviceProperties(handle, &basics);
  const auto need = [&](bool is_there, const std::string& what) {
    if (!is_there)
      throw base::unavailable(basics.deviceName + (" lacks " + what),
                              "update the GPU's driver, or use webgpu, which needs less of it");
  };
  need(basics.apiVersion >= VK_API_VERSION_1_2, "Vulkan 1.2");
  Report report(api, handle);
  need(all(report.has_1_2.bufferDeviceAddress), "bufferDeviceAddress");
  need(all(report.has_1_2.vulkanMemoryModel), "vulkanMemoryModel");
  const auto families =
      list<VkQueueFamilyProperties>(api.vkGetPhysicalDeviceQueueFamilyProperties, handle);
  // A queue without graphics runs beside the desktop's work rather than behind it.
  auto family = std::ranges::max_element(families, {}, [](const VkQueueFamilyProperties& one) {
    return std::pair(all(one.queueFlags & VK_QUEUE_COMPUTE_BIT),
                     !all(one.queueFlags & VK_QUEUE_GRAPHICS_BIT));
  });
  need(all(family->queueFlags & VK_QUEUE_COMPUTE_BIT), "a compute queue");
  if (adopted != nullptr) {
    keep_enabled(report, *adopted->create_info);
    require_enabled(report, *adopted, families);
    family = families.begin() + adopted->queue_family;
  }

  const spirv::Profile profile = profile_of(report, plane_size);
  calibration::require_usable_driver(basics.deviceName, profile.workarounds);
  const bool is_gpu = basics.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
  // Only two vendors tell.
  std::uint32_t multiprocessors =
      std::max(report.nvidia.shaderSMCount, report.amd.activeComputeUnitCount);
  if (multiprocessors == 0 && !is_gpu) multiprocessors = std::thread::hardware_concurrency();
  const auto& most = basics.limits.maxComputeWorkGroupCount;
  return {.driver = api,
          .handle = handle,
          .type = basics.deviceType,
          .properties = {.description = basics.deviceName,
                         .is_gpu = is_gpu,
                         .multiprocessors = static_cast<int>(std::max(multiprocessors, 1U)),
                         .memory_bytes = memory_bytes_of(api, handle),
                         .target = profile.target,
                         .max_buffer_bytes = report.of_1_1.maxMemoryAllocationSize,
                         .driver = report.of_1_2.driverName +
                                   (" " + std::string(report.of_1_2.driverInfo))},
          .identity = basics.deviceName + (", " + std::to_string(basics.driverVersion)) + ", " +
                      llvm::toHex(llvm::ArrayRef(basics.pipelineCacheUUID)) +
                      enabled_beyond_target(profile, report),
          .profile = profile,
          .counts_multiprocessors = multiprocessors != 0,
          .queue_family = static_cast<std::uint32_t>(family - families.begin()),
          .queue_index = adopted != nullptr ? adopted->queue_index : 0,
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
      const Adapter adapter = describe(driver(), handle, nullptr, std::nullopt);
      found.insert(std::ranges::upper_bound(found, rank(adapter), {}, rank), adapter);
    } catch (const Error& error) {
      reason = error;
    }
  }
  if (found.empty()) throw Error(ErrorKind::unavailable, reason.what());
  return found;
}

}  // namespace

VkDevice Adapter::make_device() const {
  // The extensions' features are enabled as offered. Of the core's, some would slow every kernel.
  Report report(driver, handle);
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
  const VkDeviceCreateInfo request{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = &report.features,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<std::uint32_t>(report.extensions.size()),
      .ppEnabledExtensionNames = report.extensions.data()};
  VkDevice device = nullptr;
  check(driver.vkCreateDevice(handle, &request, nullptr, &device), "open the device");
  return device;
}

Adapter adapter_for(const hal::OpenRequest& request) {
  const std::optional<int> plane_size = request.options.plane_size;
  if (request.adopted == nullptr) {
    const Adapter& usual = adapters()[request.ordinal];
    return plane_size ? describe(driver(), usual.handle, nullptr, plane_size) : usual;
  }
  const VulkanHandles& handles = *request.adopted;
  if (handles.instance == nullptr || handles.physical_device == nullptr ||
      handles.device == nullptr || handles.create_info == nullptr) {
    throw Error(ErrorKind::invalid_argument,
                "cannot adopt the Vulkan device: instance, physical_device, device and create_info "
                "must all be set");
  }
  return describe(load_driver(handles.instance), handles.physical_device, &handles, plane_size);
}

const std::vector<Adapter>& adapters() {
  static const auto& all = *new std::vector<Adapter>(find_adapters());
  return all;
}

}  // namespace cubist::vulkan
