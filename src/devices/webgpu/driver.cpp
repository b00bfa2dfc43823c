#include "devices/webgpu/driver.hpp"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "base/per_thread.hpp"
#include "base/shared_library.hpp"
#include "base/unavailable.hpp"
#include "calibration/calibrate.hpp"
#include "cubist/error.hpp"
#include "devices/webgpu/survive_abort.hpp"
#include "hal/gpu_drivers.hpp"

namespace cubist::webgpu {
namespace {

/// The headers' structs are those of this major version alone.
constexpr std::uint32_t needed_version = 27;

constexpr std::string_view fix_for_no_adapter =
    "get the vulkan device to work, whose loader and driver wgpu-native uses";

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

/// The copy that is installed with Cubist comes first. The RPATH would not do: it is ignored where
/// a sanitizer or a profiler stands in for `dlopen`.
base::SharedLibrary open_library() {
  base::SharedLibrary own(base::SharedLibrary::file_of(&open_library)
                              .replace_filename("cubist/libwgpu_native.so")
                              .c_str());
  return own.is_open() ? own : base::SharedLibrary("libwgpu_native.so");
}

Driver load() {
  base::SharedLibrary library = open_library();
  if (!library.is_open()) {
    throw base::unavailable(
        "libwgpu_native.so is not installed",
        "use the binary package, which has it, or put the folder of conda-forge's wgpu-native " +
            std::to_string(needed_version) + " on LD_LIBRARY_PATH");
  }
  Driver api;
#define CUBIST_LOAD(name) api.name = library.require<decltype(api.name)>("wgpu" #name);
  CUBIST_WGPU_FUNCTIONS(CUBIST_LOAD)
#undef CUBIST_LOAD
  if (!library.failure().empty()) {
    throw base::unavailable("wgpu-native lacks " + library.failure(),
                            "install the version that dependencies.txt names");
  }
  // A build that was not told its version says 0.
  if (const std::uint32_t version = api.GetVersion() >> 24U;
      version != 0 && version != needed_version) {
    throw base::unavailable("wgpu-native has version " + std::to_string(version) +
                                ", and Cubist needs " + std::to_string(needed_version),
                            "put that version first on LD_LIBRARY_PATH");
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
  std::string reason = base::unavailable("wgpu-native finds no adapter", fix_for_no_adapter).what();
  for (WGPUAdapter handle : handles) {
    WGPUAdapterInfo info{};
    api.AdapterGetInfo(handle, &info);
    // wgpu gives Vulkan's `driverName` as the vendor, and its `driverInfo` as the description.
    const std::string vendor = to_string(info.vendor);
    const std::string description = to_string(info.description);
    const Workarounds workarounds = workarounds_for(
        Language::wgsl,
        {{DriverVersion::Name::wgpu, needed_version}, identify_vulkan_driver(vendor, description)});
    const Adapter adapter{handle,      to_string(info.device), vendor + " " + description,
                          workarounds, info.vendorID,          info.adapterType};
    api.AdapterInfoFreeMembers(info);
    try {
      calibration::require_usable_driver(adapter.name, workarounds);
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
    throw base::unavailable("webgpu cannot open " + adapter.name + ": " + refusal,
                            fix_for_no_adapter);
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
