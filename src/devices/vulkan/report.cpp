#include "devices/vulkan/report.hpp"

#include <cstdlib>
#include <map>
#include <utility>

#include <llvm/ADT/StringExtras.h>

#include "cubist/error.hpp"

namespace cubist::vulkan {
namespace {

template <class Head, class Link>
void chain(Head& head, Link& link) {
  link.pNext = std::exchange(head.pNext, &link);
}

/// Turns off the features that `CUBIST_VULKAN_WITHOUT` lists, so that tests reach their emulation.
void mask_features(Report& report) {
  const std::map<llvm::StringRef, VkBool32*> flags{
      {"maintenance9", &report.maintenance9.maintenance9},
      {"shaderFloat64", &report.features.features.shaderFloat64},
      {"shaderInt16", &report.features.features.shaderInt16},
      {"shaderInt64", &report.features.features.shaderInt64},
      {"shaderSharedInt64Atomics", &report.has_1_2.shaderSharedInt64Atomics},
      {"shaderInt8", &report.has_1_2.shaderInt8},
      {"storageBuffer16BitAccess", &report.has_1_1.storageBuffer16BitAccess},
      {"storageBuffer8BitAccess", &report.has_1_2.storageBuffer8BitAccess}};
  llvm::SmallVector<llvm::StringRef> names;
  llvm::SplitString(std::getenv("CUBIST_VULKAN_WITHOUT"), names, ",");
  for (const llvm::StringRef name : names) {
    if (!flags.contains(name)) {
      throw Error(ErrorKind::invalid_argument, "CUBIST_VULKAN_WITHOUT names '" + name.str() +
                                                   "', but may list only " +
                                                   llvm::join(llvm::make_first_range(flags), ", "));
    }
    *flags.at(name) = VK_FALSE;
  }
}

}  // namespace

Report::Report(const Driver& api, VkPhysicalDevice adapter) {
  const auto offered =
      list<VkExtensionProperties>(api.vkEnumerateDeviceExtensionProperties, adapter, nullptr);
  const auto want = [&](const char* name, auto& link) {
    if (!offers(offered, name)) return;
    extensions.push_back(name);
    chain(features, link);
  };
  // It must be enabled wherever it is offered. What it leaves out is all of graphics.
  if (constexpr const char* subset = "VK_KHR_portability_subset"; offers(offered, subset))
    extensions.push_back(subset);
  chain(features, has_1_1);
  chain(features, has_1_2);
  want(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, size_control);
  want(VK_KHR_SHADER_MAXIMAL_RECONVERGENCE_EXTENSION_NAME, reconvergence);
  want(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, float_atomics);
  want(VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME, shared_layout);
  want(VK_KHR_MAINTENANCE_9_EXTENSION_NAME, maintenance9);
  want(VK_KHR_SHADER_FMA_EXTENSION_NAME, fma);
  want(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, matrices);
  want(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME, bfloat16);
  api.vkGetPhysicalDeviceFeatures2(adapter, &features);
  matrices.cooperativeMatrixRobustBufferAccess = VK_FALSE;
  if (matrices.cooperativeMatrix != VK_FALSE) {
    std::uint32_t count = 0;
    api.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(adapter, &count, nullptr);
    matrix_shapes.resize(count, {.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
    api.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(adapter, &count, matrix_shapes.data());
  }
  mask_features(*this);

  chain(properties, of_1_1);
  chain(properties, of_1_2);
  if (offers(offered, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) chain(properties, sizes);
  if (offers(offered, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) chain(properties, nvidia);
  if (offers(offered, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) chain(properties, amd);
  api.vkGetPhysicalDeviceProperties2(adapter, &properties);
}

bool chooses_plane_size(const Report& report) {
  return all(report.size_control.subgroupSizeControl,
             report.sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT,
             report.sizes.minSubgroupSize != report.sizes.maxSubgroupSize);
}

}  // namespace cubist::vulkan
