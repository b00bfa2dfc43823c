// The only place that names the backends.

#include <array>

#include "compiler/shader/wgsl/exporter.hpp"
#include "devices/check/backend.hpp"
#include "devices/cpu/backend.hpp"
#include "devices/cuda/backend.hpp"
#include "devices/vulkan/backend.hpp"
#include "devices/webgpu/backend.hpp"
#include "hal/device.hpp"

namespace cubist::hal {
namespace {

/// WGSL needs no package, so it is exported even by a build that lacks the device.
Backend webgpu_with_exporter() {
  Backend backend = webgpu::backend;
  backend.exporter = &wgsl::exporter;
  return backend;
}

}  // namespace

std::span<const Backend> backends() {
  static const std::array all{cuda::backend, vulkan::backend, webgpu_with_exporter(), cpu::backend,
                              check::backend};
  return all;
}

}  // namespace cubist::hal
