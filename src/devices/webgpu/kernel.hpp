#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "compiler/shader/wgsl/code.hpp"
#include "devices/webgpu/driver.hpp"
#include "hal/device.hpp"
#include "hal/gpu_drivers.hpp"

namespace cubist::webgpu {

/// A kernel that wgpu has compiled. Its struct of arguments is bound at a dynamic offset.
struct Pipeline : hal::Kernel {
  Pipeline(const Connection& connection, std::string title, std::uint64_t cube_units,
           wgsl::Code compiled);

  static inline std::atomic<std::uint64_t> made = 0;
  /// Unlike a handle, it does not come back when the pipeline is destroyed.
  std::uint64_t serial = ++made;
  wgsl::Code code;
  std::uint64_t units;
  std::vector<BufferHandle> tables;  ///< By binding; null where it serves parameters.
  Owned<WGPUBindGroupLayout, &Driver::BindGroupLayoutRelease> layout;
  Owned<WGPUComputePipeline, &Driver::ComputePipelineRelease> handle;
  /// The same with every binding writable, made when a launch first needs it.
  mutable std::unique_ptr<Pipeline> all_writable;
  mutable std::once_flag all_writable_made;
  hal::FirstRun first_run;
};

std::unique_ptr<Pipeline> with_all_writable(const Connection& connection, const Pipeline& pipeline);

/// wgpu-native has no pipeline cache, so the bytes are the WGSL and what a launch must know of it.
std::string store(Pipeline& pipeline);
std::unique_ptr<Pipeline> load_pipeline(const Connection& connection, std::string_view bytes);

}  // namespace cubist::webgpu
