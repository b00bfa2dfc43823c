// The only place that names the backends.

#include <array>

#include "backends/check/backend.hpp"
#include "backends/cpu/backend.hpp"
#include "backends/cuda/backend.hpp"
#include "backends/vulkan/backend.hpp"
#include "backends/webgpu/backend.hpp"
#include "hal/device.hpp"

namespace cubist::hal {

std::span<const Backend> backends() {
  static const std::array all{cuda::backend, vulkan::backend, webgpu::backend, cpu::backend,
                              check::backend};
  return all;
}

}  // namespace cubist::hal
