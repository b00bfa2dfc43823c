// The only place that names the backends.

#include <array>

#include "compiler/llvm/amdgpu/exporter.hpp"
#include "compiler/llvm/nvptx/exporter.hpp"
#include "compiler/shader/spirv/exporter.hpp"
#include "compiler/shader/wgsl/exporter.hpp"
#include "devices/check/backend.hpp"
#include "devices/cpu/backend.hpp"
#include "devices/cuda/backend.hpp"
#include "devices/hip/backend.hpp"
#include "devices/vulkan/backend.hpp"
#include "devices/webgpu/backend.hpp"
#include "hal/device.hpp"

namespace cubist::hal {
namespace {

/// A compiler needs no driver, so it exports even in a build that lacks the device.
Backend exporting(Backend backend, const compiler::Exporter& exporter) {
  backend.exporter = &exporter;
  return backend;
}

}  // namespace

std::span<const Backend> backends() {
  static const std::array all{
      exporting(cuda::backend, nvptx::exporter),  exporting(vulkan::backend, spirv::exporter),
      exporting(webgpu::backend, wgsl::exporter), cpu::backend,
      exporting(hip::backend, amdgpu::exporter),  check::backend};
  return all;
}

}  // namespace cubist::hal
