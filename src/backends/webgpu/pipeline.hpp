#pragma once

#include "backends/webgpu/driver.hpp"
#include "backends/webgpu/wgsl/code.hpp"
#include "hal/device.hpp"

namespace cubist::webgpu {

/// A kernel that wgpu has compiled. Its struct of arguments is bound at a dynamic offset.
struct Pipeline : hal::Kernel {
  Pipeline(const Connection& connection, const trace::Signature& signature, wgsl::Code compiled);

  wgsl::Code code;
  std::uint64_t units;
  std::vector<std::size_t> element_bytes;  ///< Of each buffer, the log included.
  std::vector<BufferHandle> tables;        ///< By binding; null where it serves parameters.
  Owned<WGPUBindGroupLayout, &Driver::BindGroupLayoutRelease> layout;
  Owned<WGPUComputePipeline, &Driver::ComputePipelineRelease> handle;
};

}  // namespace cubist::webgpu
