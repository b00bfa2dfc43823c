#include "devices/vulkan/enabled.hpp"

#include <algorithm>
#include <span>
#include <string_view>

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
  keep(report.features, report.has_1_1, report.has_1_2, report.size_control);
  // A program may chain all that it queried, and leave out the extension itself.
  const auto keep_with = [&](std::string_view extension, auto& features) {
    keep(features);
    const std::span names(request.ppEnabledExtensionNames, request.enabledExtensionCount);
    if (std::ranges::count(names, extension) == 0) features = {.sType = features.sType};
  };
  keep_with(VK_KHR_SHADER_MAXIMAL_RECONVERGENCE_EXTENSION_NAME, report.reconvergence);
  keep_with(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, report.float_atomics);
  keep_with(VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME, report.shared_layout);
  keep_with(VK_KHR_MAINTENANCE_9_EXTENSION_NAME, report.maintenance9);
  keep_with(VK_KHR_SHADER_FMA_EXTENSION_NAME, report.fma);
  keep_with(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, report.matrices);
  keep_with(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME, report.bfloat16);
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
  CUBIST_ALSO(has_1_2, shaderFloat16, ShaderFloat16Int8Features, SHADER_FLOAT16_INT8_FEATURES);
  CUBIST_ALSO(has_1_2, shaderInt8, ShaderFloat16Int8Features, SHADER_FLOAT16_INT8_FEATURES);
  CUBIST_ALSO(has_1_2, storageBuffer8BitAccess, 8BitStorageFeatures, 8BIT_STORAGE_FEATURES);
  CUBIST_ALSO(has_1_1, storageBuffer16BitAccess, 16BitStorageFeatures, 16BIT_STORAGE_FEATURES);
  CUBIST_ALSO(has_1_2, shaderBufferInt64Atomics, ShaderAtomicInt64Features,
              SHADER_ATOMIC_INT64_FEATURES);
  CUBIST_ALSO(has_1_2, shaderSharedInt64Atomics, ShaderAtomicInt64Features,
              SHADER_ATOMIC_INT64_FEATURES);
  CUBIST_ALSO(size_control, subgroupSizeControl, Vulkan13Features, VULKAN_1_3_FEATURES);
  CUBIST_ALSO(size_control, computeFullSubgroups, Vulkan13Features, VULKAN_1_3_FEATURES);
#undef CUBIST_ALSO
}

}  // namespace cubist::vulkan
