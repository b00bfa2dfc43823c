#include "layer.hpp"

#include <vulkan/vk_layer.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <span>
#include <string_view>
#include <vector>

namespace cubist::test {

Layer& layer() {
  static Layer state;
  return state;
}

namespace {

// There is one driver, so one set of the next layer's functions serves all its devices.
PFN_vkGetInstanceProcAddr next_of_instance = nullptr;  // NOLINT(*-non-const-global-variables)
PFN_vkGetDeviceProcAddr next_of_device = nullptr;      // NOLINT(*-non-const-global-variables)

/// Calls the next layer's function, unless `Intercept` gives another result.
template <class Function, VkResult (*Intercept)()>
struct Hook;
template <class Result, class... Arguments, VkResult (*Intercept)()>
struct Hook<Result (*)(Arguments...), Intercept> {
  static inline Result (*next)(Arguments...) = nullptr;

  static Result call(Arguments... arguments) {
    const VkResult result = Intercept();
    return result == VK_SUCCESS ? next(arguments...) : static_cast<Result>(result);
  }
  static PFN_vkVoidFunction wrap(PFN_vkVoidFunction function) {
    next = reinterpret_cast<decltype(next)>(function);
    return reinterpret_cast<PFN_vkVoidFunction>(call);
  }
};

VkResult count_barrier() {
  ++layer().barriers;
  return VK_SUCCESS;
}
VkResult refuse() {
  if (layer().refusals == 0) return VK_SUCCESS;
  --layer().refusals;
  return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}
VkResult drop_dispatch() { return layer().drops_dispatches ? VK_INCOMPLETE : VK_SUCCESS; }
VkResult lose_submission() { return layer().loses_submissions ? VK_ERROR_DEVICE_LOST : VK_SUCCESS; }
VkResult lose_wait() { return layer().loses_waits ? VK_ERROR_DEVICE_LOST : VK_SUCCESS; }

/// Takes this layer's link from the loader's chain.
template <class Info>
auto* take_link(const void* chain, VkStructureType type) {
  while (static_cast<const Info*>(chain)->sType != type ||
         static_cast<const Info*>(chain)->function != VK_LAYER_LINK_INFO) {
    chain = static_cast<const Info*>(chain)->pNext;
  }
  // NOLINTNEXTLINE(*-const-cast): the loader's protocol
  auto* info = const_cast<Info*>(static_cast<const Info*>(chain));
  auto* link = info->u.pLayerInfo;
  info->u.pLayerInfo = link->pNext;
  return link;
}

VkInstance any_instance = nullptr;  // NOLINT(*-non-const-global-variables)
// NOLINTNEXTLINE(*-non-const-global-variables)
PFN_vkGetPhysicalDeviceProperties2 next_description = nullptr;

VkResult create_instance(const VkInstanceCreateInfo* request, const VkAllocationCallbacks* heap,
                         VkInstance* instance) {
  next_of_instance = take_link<VkLayerInstanceCreateInfo>(
                         request->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                         ->pfnNextGetInstanceProcAddr;
  layer().is_loaded = true;
  const auto next =
      reinterpret_cast<PFN_vkCreateInstance>(next_of_instance(nullptr, "vkCreateInstance"));
  const VkResult result = next(request, heap, instance);
  any_instance = *instance;
  next_description = reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2>(
      next_of_instance(*instance, "vkGetPhysicalDeviceProperties2"));
  return result;
}

VkResult create_device(VkPhysicalDevice adapter, const VkDeviceCreateInfo* request,
                       const VkAllocationCallbacks* heap, VkDevice* device) {
  next_of_device = take_link<VkLayerDeviceCreateInfo>(request->pNext,
                                                      VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
                       ->pfnNextGetDeviceProcAddr;
  const auto next =
      reinterpret_cast<PFN_vkCreateDevice>(next_of_instance(any_instance, "vkCreateDevice"));
  return next(adapter, request, heap, device);
}

/// The least that Vulkan 1.2 allows.
void lower_limits(VkPhysicalDeviceLimits& limits) {
  limits.maxComputeWorkGroupInvocations = 128;
  std::ranges::copy(std::array{128U, 128U, 64U}, limits.maxComputeWorkGroupSize);
  std::ranges::fill(limits.maxComputeWorkGroupCount, 65'535);
  limits.maxComputeSharedMemorySize = 16'384;
  limits.maxPushConstantsSize = 128;
}

void describe_device(VkPhysicalDevice adapter, VkPhysicalDeviceProperties2* properties) {
  next_description(adapter, properties);
  if (std::getenv("CUBIST_TEST_LEAST_LIMITS") != nullptr)
    lower_limits(properties->properties.limits);
  if (!layer().hides_version) return;
  for (auto* link = reinterpret_cast<VkBaseOutStructure*>(properties); link != nullptr;
       link = link->pNext) {
    if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES)
      reinterpret_cast<VkPhysicalDeviceVulkan12Properties*>(link)->driverInfo[0] = '\0';
    if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES)
      reinterpret_cast<VkPhysicalDeviceDriverProperties*>(link)->driverInfo[0] = '\0';
  }
}

PFN_vkCreateShaderModule next_module = nullptr;  // NOLINT(*-non-const-global-variables)

VkResult create_module(VkDevice device, const VkShaderModuleCreateInfo* request,
                       const VkAllocationCallbacks* heap, VkShaderModule* module) {
  if (!layer().drops_products) return next_module(device, request, heap, module);
  constexpr std::uint32_t multiply_add = 4459;
  constexpr std::uint32_t copy_object = (4U << 16U) | 83U;
  const std::span given(request->pCode, request->codeSize / 4);
  std::vector<std::uint32_t> words(given.begin(), given.begin() + 5);
  for (auto at = given.begin() + 5; at != given.end(); at += *at >> 16U) {
    if ((*at & 0xffffU) == multiply_add) {
      words.insert(words.end(), {copy_object, at[1], at[2], at[5]});
    } else {
      words.insert(words.end(), at, at + (*at >> 16U));
    }
  }
  VkShaderModuleCreateInfo changed = *request;
  changed.pCode = words.data();
  changed.codeSize = 4 * words.size();
  return next_module(device, &changed, heap, module);
}

PFN_vkVoidFunction wrap_module(PFN_vkVoidFunction next) {
  next_module = reinterpret_cast<PFN_vkCreateShaderModule>(next);
  return reinterpret_cast<PFN_vkVoidFunction>(create_module);
}

PFN_vkVoidFunction find_of_device(VkDevice device, const char* name) {
  static const std::map<std::string_view, PFN_vkVoidFunction (*)(PFN_vkVoidFunction)> hooks{
      {"vkCmdPipelineBarrier", Hook<PFN_vkCmdPipelineBarrier, count_barrier>::wrap},
      {"vkCreateShaderModule", wrap_module},
      {"vkCmdDispatch", Hook<PFN_vkCmdDispatch, drop_dispatch>::wrap},
      {"vkAllocateMemory", Hook<PFN_vkAllocateMemory, refuse>::wrap},
      {"vkQueueSubmit", Hook<PFN_vkQueueSubmit, lose_submission>::wrap},
      {"vkWaitSemaphores", Hook<PFN_vkWaitSemaphores, lose_wait>::wrap},
      {"vkGetSemaphoreCounterValue", Hook<PFN_vkGetSemaphoreCounterValue, lose_wait>::wrap}};
  if (name == std::string_view("vkGetDeviceProcAddr"))
    return reinterpret_cast<PFN_vkVoidFunction>(find_of_device);
  const PFN_vkVoidFunction next = next_of_device(device, name);
  const auto hook = hooks.find(name);
  return hook != hooks.end() && next != nullptr ? hook->second(next) : next;
}

PFN_vkVoidFunction find_of_instance(VkInstance instance, const char* name) {
  const std::map<std::string_view, PFN_vkVoidFunction> own{
      {"vkGetInstanceProcAddr", reinterpret_cast<PFN_vkVoidFunction>(find_of_instance)},
      {"vkGetDeviceProcAddr", reinterpret_cast<PFN_vkVoidFunction>(find_of_device)},
      {"vkGetPhysicalDeviceProperties2", reinterpret_cast<PFN_vkVoidFunction>(describe_device)},
      {"vkGetPhysicalDeviceProperties2KHR", reinterpret_cast<PFN_vkVoidFunction>(describe_device)},
      {"vkCreateInstance", reinterpret_cast<PFN_vkVoidFunction>(create_instance)},
      {"vkCreateDevice", reinterpret_cast<PFN_vkVoidFunction>(create_device)}};
  if (own.contains(name)) return own.at(name);
  return instance != nullptr ? next_of_instance(instance, name) : nullptr;
}

}  // namespace
}  // namespace cubist::test

// NOLINTNEXTLINE(readability-identifier-naming, *-parameter-name): the loader's name
extern "C" VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* layer) {
  layer->loaderLayerInterfaceVersion = 2;
  layer->pfnGetInstanceProcAddr = cubist::test::find_of_instance;
  layer->pfnGetDeviceProcAddr = cubist::test::find_of_device;
  return VK_SUCCESS;
}
