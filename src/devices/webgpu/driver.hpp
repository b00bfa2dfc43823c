#pragma once

// wgpu-native, opened at run time. It aborts on an error that has no handler and on submitting
// invalid commands, so every call that can fail is followed by `check`.

#include <wgpu.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "compiler/workarounds/workarounds.hpp"

// clang-format off
#define CUBIST_WGPU_FUNCTIONS(X)                                                                   \
  X(CreateInstance) X(InstanceEnumerateAdapters) X(GetVersion)                                     \
  X(AdapterGetInfo) X(AdapterInfoFreeMembers) X(AdapterGetLimits) X(AdapterHasFeature)             \
  X(AdapterRequestDevice) X(DeviceGetQueue) X(DevicePoll) X(DeviceRelease) X(QueueRelease)         \
  X(QueueSubmit) X(QueueWriteBuffer) X(QueueOnSubmittedWorkDone) X(QueueGetTimestampPeriod)        \
  X(DeviceCreateQuerySet) X(QuerySetRelease) X(CommandEncoderWriteTimestamp)                       \
  X(CommandEncoderResolveQuerySet)                                                                 \
  X(DeviceCreateBuffer) X(BufferMapAsync) X(BufferGetConstMappedRange) X(BufferUnmap)              \
  X(BufferRelease)                                                                                 \
  X(DeviceCreateShaderModule) X(ShaderModuleRelease)                                               \
  X(DeviceCreateBindGroupLayout) X(BindGroupLayoutRelease)                                         \
  X(DeviceCreatePipelineLayout) X(PipelineLayoutRelease)                                           \
  X(DeviceCreateComputePipeline) X(ComputePipelineRelease)                                         \
  X(DeviceCreateBindGroup) X(BindGroupRelease)                                                     \
  X(DeviceCreateCommandEncoder) X(CommandEncoderBeginComputePass) X(CommandEncoderClearBuffer)     \
  X(CommandEncoderCopyBufferToBuffer) X(CommandEncoderFinish) X(CommandEncoderRelease)             \
  X(CommandBufferRelease)                                                                          \
  X(ComputePassEncoderSetPipeline) X(ComputePassEncoderSetBindGroup)                               \
  X(ComputePassEncoderDispatchWorkgroups) X(ComputePassEncoderEnd) X(ComputePassEncoderRelease)
// clang-format on

namespace cubist::webgpu {

struct Driver {
#define CUBIST_DECLARE(name) decltype(&wgpu##name) name = nullptr;
  CUBIST_WGPU_FUNCTIONS(CUBIST_DECLARE)  // NOLINT(readability-identifier-naming): WebGPU's names
#undef CUBIST_DECLARE
};

/// Throws `ErrorKind::unavailable` if the library is absent.
const Driver& driver();

template <auto Function>
struct Release {
  void operator()(auto* handle) const { (driver().*Function)(handle); }
};
template <class Handle, auto Function>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Function>>;

using BufferHandle = Owned<WGPUBuffer, &Driver::BufferRelease>;
using BindGroup = Owned<WGPUBindGroup, &Driver::BindGroupRelease>;

struct Adapter {
  WGPUAdapter handle;  ///< It lasts as long as the process.
  std::string name;
  std::string driver;  ///< Its name and version.
  Workarounds workarounds;
  std::uint32_t vendor;
  WGPUAdapterType type;

  [[nodiscard]] bool is_gpu() const { return type != WGPUAdapterType_CPU; }
};

/// Best first. Throws `ErrorKind::unavailable` if there is none.
const std::vector<Adapter>& adapters();

/// An adapter, opened with all its limits and with every feature that kernels can use.
class Connection {
 public:
  explicit Connection(const Adapter& adapter);

  [[nodiscard]] WGPUDevice device() const { return device_.get(); }
  [[nodiscard]] const WGPULimits& limits() const { return limits_; }
  [[nodiscard]] bool has(WGPUNativeFeature feature) const;
  [[nodiscard]] const Adapter& adapter() const { return adapter_; }
  [[nodiscard]] bool has_f16() const;
  [[nodiscard]] bool has_timestamps() const {
    return has(WGPUNativeFeature_TimestampQueryInsideEncoders);
  }

  /// Throws the first error that this thread's calls have raised since the last check.
  void check(std::string_view doing) const;
  /// For submitting and polling, which abort if they find the device lost. This throws instead.
  void call_guarded(std::string_view doing, llvm::function_ref<void()> call) const;
  [[nodiscard]] bool is_lost() const { return *is_lost_; }

  [[nodiscard]] BufferHandle make_buffer(std::uint64_t bytes, WGPUBufferUsage usage) const;

 private:
  const Adapter& adapter_;
  WGPULimits limits_{};
  /// Shared with a callback, which may come on any thread.
  std::unique_ptr<std::atomic<bool>> is_lost_ = std::make_unique<std::atomic<bool>>(false);
  Owned<WGPUDevice, &Driver::DeviceRelease> device_;
};

inline WGPUStringView to_wgpu(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace cubist::webgpu
