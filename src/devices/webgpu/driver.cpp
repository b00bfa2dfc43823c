#include "devices/webgpu/driver.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <tuple>
#include <utility>

#include "base/per_thread.hpp"
#include "cubist/error.hpp"
#include "devices/webgpu/survive_abort.hpp"
#include "hal/driver_probe.hpp"
#include "hal/gpu_drivers.hpp"

namespace cubist::webgpu {
namespace {

/// The headers' structs are those of this major version alone.
constexpr std::uint32_t needed_version = 27;

struct Failure {
  ErrorKind kind;
  std::string message;
};

/// wgpu reports an error on the thread whose call raised it, before the call returns.
std::optional<Failure>& this_threads_failure() {
  return base::per_thread<std::optional<Failure>>();
}

std::string to_string(WGPUStringView text) {
  if (text.data == nullptr) return {};
  return text.length == WGPU_STRLEN ? text.data : std::string(text.data, text.length);
}

void note_failure(const WGPUDevice* /*device*/, WGPUErrorType type, WGPUStringView message,
                  void* /*first*/, void* /*second*/) {
  if (this_threads_failure()) return;
  this_threads_failure() = {
      type == WGPUErrorType_OutOfMemory ? ErrorKind::out_of_memory : ErrorKind::driver,
      to_string(message)};
}

void* find(void* library, const char* symbol) {
  void* address = dlsym(library, symbol);
  if (address != nullptr) return address;
  throw Error(ErrorKind::unavailable, "wgpu-native lacks " + std::string(symbol));
}

/// The copy that is installed with Cubist. The RPATH would not do: it is ignored where a sanitizer
/// or a profiler stands in for `dlopen`.
std::filesystem::path own_copy() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&own_copy), &self);
  std::error_code ignored;
  return std::filesystem::weakly_canonical(self.dli_fname, ignored)
      .replace_filename("cubist/libwgpu_native.so");
}

Driver load() {
  void* library = dlopen(own_copy().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) library = dlopen("libwgpu_native.so", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw Error(ErrorKind::unavailable,
                "libwgpu_native.so is not installed: get conda-forge's wgpu-native " +
                    std::to_string(needed_version) + ", and put its folder on LD_LIBRARY_PATH");
  }
  Driver api;
#define CUBIST_LOAD(name) \
  api.name = reinterpret_cast<decltype(api.name)>(find(library, "wgpu" #name));
  CUBIST_WGPU_FUNCTIONS(CUBIST_LOAD)
#undef CUBIST_LOAD
  // A build that was not told its version says 0.
  if (const std::uint32_t version = api.GetVersion() >> 24U;
      version != 0 && version != needed_version) {
    throw Error(ErrorKind::unavailable, "wgpu-native has version " + std::to_string(version) +
                                            ", and Cubist needs " + std::to_string(needed_version));
  }
  return api;
}

/// The usable ones, and what to say if there is none.
std::pair<std::vector<Adapter>, std::string> find_adapters() {
  const Driver& api = driver();
  hal::quieten_gpu_drivers();
  WGPUInstanceExtras extras{};
  extras.chain.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras);
  extras.backends = WGPUInstanceBackend_Primary;
  extras.flags = WGPUInstanceFlag_DiscardHalLabels;
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain, .features = {}};
  WGPUInstance instance = api.CreateInstance(&descriptor);

  std::vector<WGPUAdapter> handles(api.InstanceEnumerateAdapters(instance, nullptr, nullptr));
  if (!handles.empty()) api.InstanceEnumerateAdapters(instance, nullptr, handles.data());
  std::vector<Adapter> found;
  std::string reason = "wgpu-native finds no adapter";
  for (WGPUAdapter handle : handles) {
    WGPUAdapterInfo info{};
    api.AdapterGetInfo(handle, &info);
    const Adapter adapter{handle, to_string(info.device),
                          to_string(info.vendor) + " " + to_string(info.description), info.vendorID,
                          info.adapterType};
    api.AdapterInfoFreeMembers(info);
    try {
      if (!adapter.is_gpu()) hal::require_usable_lavapipe(adapter.name, adapter.driver);
      found.push_back(adapter);
    } catch (const Error& error) {
      reason = error.what();
    }
  }
  std::ranges::sort(found, {}, [&](const Adapter& adapter) {
    return std::tuple(!adapter.is_gpu(), adapter.type, std::ranges::find(handles, adapter.handle));
  });
  return {std::move(found), std::move(reason)};
}

}  // namespace

const Driver& driver() {
  static const Driver api = load();
  return api;
}

const std::vector<Adapter>& adapters() {
  // Never destroyed, as devices refer to it until the process ends.
  static const auto& [found, reason] = *new std::pair(find_adapters());
  if (found.empty()) throw Error(ErrorKind::unavailable, reason);
  return found;
}

Connection::Connection(const Adapter& adapter) : adapter_(adapter) {
  driver().AdapterGetLimits(adapter.handle, &limits_);
  std::vector<WGPUFeatureName> features;
  for (const WGPUNativeFeature feature :
       {WGPUNativeFeature_ShaderInt64, WGPUNativeFeature_ShaderF64, WGPUNativeFeature_Subgroup,
        WGPUNativeFeature_SubgroupBarrier, WGPUNativeFeature_TimestampQueryInsideEncoders}) {
    if (has(feature)) features.push_back(static_cast<WGPUFeatureName>(feature));
  }
  if (has_f16()) features.push_back(WGPUFeatureName_ShaderF16);
  if (has_timestamps()) features.push_back(WGPUFeatureName_TimestampQuery);
  WGPUDeviceDescriptor descriptor{};
  descriptor.requiredFeatureCount = features.size();
  descriptor.requiredFeatures = features.data();
  descriptor.requiredLimits = &limits_;
  descriptor.uncapturedErrorCallbackInfo.callback = note_failure;
  descriptor.deviceLostCallbackInfo.userdata1 = is_lost_.get();
  descriptor.deviceLostCallbackInfo.callback = [](auto, auto, auto, void* is_lost, auto) {
    *static_cast<std::atomic<bool>*>(is_lost) = true;
  };

  std::string refusal;
  WGPURequestDeviceCallbackInfo answer{};
  answer.userdata1 = this;
  answer.userdata2 = &refusal;
  answer.callback = [](auto, WGPUDevice device, WGPUStringView message, void* self, void* text) {
    static_cast<Connection*>(self)->device_.reset(device);
    *static_cast<std::string*>(text) = to_string(message);
  };
  driver().AdapterRequestDevice(adapter.handle, &descriptor, answer);
  if (device_ == nullptr) {
    throw Error(ErrorKind::unavailable, "webgpu cannot open " + adapter.name + ": " + refusal);
  }
}

bool Connection::has_f16() const {
  return driver().AdapterHasFeature(adapter_.handle, WGPUFeatureName_ShaderF16) != 0;
}

bool Connection::has(WGPUNativeFeature feature) const {
  return driver().AdapterHasFeature(adapter_.handle, static_cast<WGPUFeatureName>(feature)) != 0;
}

void Connection::check(std::string_view doing) const {
  std::optional<Failure> failure = std::exchange(this_threads_failure(), std::nullopt);
  if (*is_lost_) failure = {ErrorKind::device_lost, "the device is lost"};
  if (!failure) return;
  throw Error(failure->kind, (failure->kind == ErrorKind::out_of_memory ? "out of memory: " : "") +
                                 ("webgpu cannot " + std::string(doing)) + ": " + failure->message);
}

void Connection::call_guarded(std::string_view doing, llvm::function_ref<void()> call) const {
  check(doing);
  if (!survive_abort(call)) *is_lost_ = true;
  check(doing);
}

BufferHandle Connection::make_buffer(std::uint64_t bytes, WGPUBufferUsage usage) const {
  const std::string doing = "allocate " + std::to_string(bytes) + " bytes";
  check(doing);
  WGPUBufferDescriptor descriptor{};
  descriptor.usage = usage;
  descriptor.size = bytes;
  BufferHandle buffer(driver().DeviceCreateBuffer(device(), &descriptor));
  // A size that the driver refuses comes as an error of validation.
  if (auto& failure = this_threads_failure()) failure->kind = ErrorKind::out_of_memory;
  check(doing);
  return buffer;
}

}  // namespace cubist::webgpu
