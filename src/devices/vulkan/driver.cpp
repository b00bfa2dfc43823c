#include "devices/vulkan/driver.hpp"

#include <string>

#include "base/shared_library.hpp"
#include "base/unavailable.hpp"
#include "cubist/error.hpp"
#include "hal/gpu_drivers.hpp"

namespace cubist::vulkan {
namespace {

std::string describe(VkResult result) {
  std::string code = "Vulkan error " + std::to_string(result);
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "out of memory (" + code + ")";
    case VK_ERROR_DEVICE_LOST: return "the device is lost (" + code + ")";
    case VK_ERROR_INCOMPATIBLE_DRIVER: return "no driver is installed (" + code + ")";
    default: return code;
  }
}

Driver load() {
  hal::quieten_gpu_drivers();
  base::SharedLibrary library("libvulkan.so.1");
  Driver api;
  api.vkGetInstanceProcAddr = library.require<PFN_vkGetInstanceProcAddr>("vkGetInstanceProcAddr");
  if (api.vkGetInstanceProcAddr == nullptr) {
    throw base::unavailable("Vulkan's loader is not installed: " + library.failure(),
                            "install Vulkan's loader (Debian: libvulkan1; Fedora: vulkan-loader)");
  }
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(
      api.vkGetInstanceProcAddr(nullptr, "vkCreateInstance"));
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Cubist",
                                      .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo request{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application};
  if (const VkResult result = create(&request, nullptr, &api.instance); result != VK_SUCCESS) {
    throw base::unavailable("Vulkan does not start: " + describe(result), fix_for_no_driver);
  }
#define CUBIST_LOAD(name) \
  api.name = reinterpret_cast<PFN_##name>(api.vkGetInstanceProcAddr(api.instance, #name));
  CUBIST_VULKAN_INSTANCE_FUNCTIONS(CUBIST_LOAD)
#undef CUBIST_LOAD
  return api;
}

}  // namespace

Connection::Connection(VkPhysicalDevice adapter, const VkDeviceCreateInfo& request) {
  const Driver& api = driver();
  check(api.vkCreateDevice(adapter, &request, nullptr, &device), "open the device");
#define CUBIST_LOAD(name) \
  name = reinterpret_cast<PFN_##name>(api.vkGetDeviceProcAddr(device, #name));
  CUBIST_VULKAN_DEVICE_FUNCTIONS(CUBIST_LOAD)
#undef CUBIST_LOAD
}

const Driver& driver() {
  static const Driver api = load();
  return api;
}

void fail(VkResult result, std::string_view doing) {
  const bool is_memory =
      result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
  const ErrorKind other =
      result == VK_ERROR_DEVICE_LOST ? ErrorKind::device_lost : ErrorKind::driver;
  throw Error(is_memory ? ErrorKind::out_of_memory : other,
              "vulkan cannot " + std::string(doing) + ": " + describe(result));
}

}  // namespace cubist::vulkan
