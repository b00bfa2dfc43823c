#include "devices/vulkan/driver.hpp"

#include <algorithm>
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

Error instance_too_old() {
  return {ErrorKind::invalid_argument,
          "cannot adopt the Vulkan device: set its instance's VkApplicationInfo::apiVersion to 1.2 "
          "or later"};
}

VkInstance make_instance(const Driver& api) {
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(
      api.vkGetInstanceProcAddr(nullptr, "vkCreateInstance"));
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Cubist",
                                      .apiVersion = VK_API_VERSION_1_2};
  // The loader hides drivers that lie over another API, such as MoltenVK, unless it is asked for
  // them.
  const char* portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  const bool has_portability =
      offers(list<VkExtensionProperties>(
                 reinterpret_cast<PFN_vkEnumerateInstanceExtensionProperties>(
                     api.vkGetInstanceProcAddr(nullptr, "vkEnumerateInstanceExtensionProperties")),
                 nullptr),
             portability);
  const VkInstanceCreateInfo request{
      .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
      .flags = has_portability ? unsigned{VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR} : 0U,
      .pApplicationInfo = &application,
      .enabledExtensionCount = has_portability ? 1U : 0U,
      .ppEnabledExtensionNames = &portability};
  VkInstance instance = nullptr;
  if (const VkResult result = create(&request, nullptr, &instance); result != VK_SUCCESS) {
    throw base::unavailable("Vulkan does not start: " + describe(result), fix_for_no_driver);
  }
  return instance;
}

}  // namespace

bool offers(std::span<const VkExtensionProperties> extensions, std::string_view name) {
  return std::ranges::any_of(
      extensions, [&](const VkExtensionProperties& one) { return name == one.extensionName; });
}

Driver load_driver(VkInstance instance) {
  if (instance == nullptr) hal::quieten_gpu_drivers();
  base::SharedLibrary library("libvulkan.so.1");
  Driver api;
  api.vkGetInstanceProcAddr = library.require<PFN_vkGetInstanceProcAddr>("vkGetInstanceProcAddr");
  if (api.vkGetInstanceProcAddr == nullptr) {
    throw base::unavailable("Vulkan's loader is not installed: " + library.failure(),
                            "install Vulkan's loader (Debian: libvulkan1; Fedora: vulkan-loader)");
  }
  api.instance = instance != nullptr ? instance : make_instance(api);
#define CUBIST_LOAD(name) \
  api.name = reinterpret_cast<PFN_##name>(api.vkGetInstanceProcAddr(api.instance, #name));
  CUBIST_VULKAN_INSTANCE_FUNCTIONS(CUBIST_LOAD)
#undef CUBIST_LOAD
  if (api.vkGetPhysicalDeviceFeatures2 == nullptr) throw instance_too_old();
  return api;
}

const Driver& driver() {
  static const Driver api = load_driver(nullptr);
  return api;
}

Connection::Connection(const Driver& driver, VkDevice handle) : device(handle) {
#define CUBIST_LOAD(name) \
  name = reinterpret_cast<PFN_##name>(driver.vkGetDeviceProcAddr(device, #name));
  CUBIST_VULKAN_DEVICE_FUNCTIONS(CUBIST_LOAD)
#undef CUBIST_LOAD
  if (vkWaitSemaphores == nullptr || vkGetBufferDeviceAddress == nullptr) throw instance_too_old();
}

Destroy Connection::on_destroy(std::function<void()> destroy) const {
  const std::scoped_lock lock(mutex_);
  destructors_.emplace(++serials_, std::move(destroy));
  return {this, serials_};
}

void Destroy::operator()(const void* /*handle*/) const {
  const std::scoped_lock lock(owner->mutex_);
  if (const auto entry = owner->destructors_.extract(serial)) entry.mapped()();
}

void Connection::close() {
  const std::scoped_lock lock(mutex_);
  is_open_ = false;
  while (!destructors_.empty()) destructors_.extract(std::prev(destructors_.end())).mapped()();
}

void Connection::require_open() const {
  if (!is_open_) throw Error(ErrorKind::unavailable, "this vulkan device has been released");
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
