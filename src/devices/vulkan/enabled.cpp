#include "devices/vulkan/enabled.hpp"

namespace cubist::vulkan {
namespace {

/// All false if the request's chain has none of that type.
template <class Features>
Features asked_for(const VkDeviceCreateInfo& request, VkStructureType type) {
  for (const auto* link = static_cast<const VkBaseInStructure*>(request.pNext); link != nullptr;
       link = link->pNext) {
    if (link->sType == type) return *reinterpret_cast<const Features*>(link);
  }
  return {.sType = type};
}

}  // namespace

void keep_enabled(Report& report, const VkDeviceCreateInfo& request) {
  const auto keep = [&]<class... Features>(Features&... features) {
    ((features = asked_for<Features>(request, features.sType), features.pNext = nullptr), ...);
  };
  keep(report.features, report.has_1_1, report.has_1_2, report.size_control, report.reconvergence,
       report.float_atomics, report.shared_layout, report.maintenance9, report.fma, report.matrices,
       report.bfloat16);
  if (request.pEnabledFeatures != nullptr) report.features.features = *request.pEnabledFeatures;
  if (report.matrices.cooperativeMatrix == VK_FALSE) report.matrix_shapes.clear();

  // A feature that has joined the core may be enabled in either of two structures.
#define CUBIST_ALSO(flags, name, Features, TYPE)                                               \
  report.flags.name |=                                                                         \
      asked_for<VkPhysicalDevice##Features>(request, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##TYPE) \
          .name
  CUBIST_ALSO(has_1_2, bufferDeviceAddress, BufferDeviceAddressFeatures,
              BUFFER_DEVICE_ADDRESS_FEATURES);
  CUBIST_ALSO(has_1_2, timelineSemaphore, TimelineSemaphoreFeatures, TIMELINE_SEMAPHORE_FEATURES);
  CUBIST_ALSO(has_1_2, vulkanMemoryModel, VulkanMemoryModelFeatures, VULKAN_MEMORY_MODEL_FEATURES);
  CUBIST_ALSO(size_control, subgroupSizeControl, Vulkan13Features, VULKAN_1_3_FEATURES);
  CUBIST_ALSO(size_control, computeFullSubgroups, Vulkan13Features, VULKAN_1_3_FEATURES);
#undef CUBIST_ALSO
}

}  // namespace cubist::vulkan
