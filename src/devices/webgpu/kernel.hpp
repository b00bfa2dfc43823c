#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "compiler/shader/wgsl/compile.hpp"
#include "devices/webgpu/driver.hpp"
#include "hal/device.hpp"
#include "hal/gpu_drivers.hpp"

namespace cubist::webgpu {

/// A kernel that wgpu has compiled. Its struct of arguments is bound at a dynamic offset.
struct Pipeline : hal::Kernel {
  Pipeline(const Connection& connection, abi::Binary compiled);

  static inline std::atomic<std::uint64_t> made = 0;
  /// Unlike a handle, it does not come back when the pipeline is destroyed.
  std::uint64_t serial = ++made;
  abi::Binary binary;                ///< Without its `code`.
  std::vector<BufferHandle> tables;  ///< By binding; null where it serves parameters.
  Owned<WGPUBindGroupLayout, &Driver::BindGroupLayoutRelease> layout;
  Owned<WGPUComputePipeline, &Driver::ComputePipelineRelease> handle;
  /// The same with every binding writable, made when a launch first needs it.
  mutable std::unique_ptr<Pipeline> all_writable;
  mutable std::once_flag all_writable_made;
  hal::FirstRun first_run;
};

std::unique_ptr<Pipeline> with_all_writable(const Connection& connection, const Pipeline& pipeline);

}  // namespace cubist::webgpu
