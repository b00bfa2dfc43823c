// The hip device: one of AMD's GPUs, through ROCm.

#include "devices/cuda_like/device.hpp"

#include <dlpack/dlpack.h>

#include <string>

#include "base/unavailable.hpp"
#include "compiler/llvm/amdgpu/compile.hpp"
#include "devices/hip/backend.hpp"
#include "devices/hip/driver.hpp"
#include "devices/hip/kernel.hpp"

namespace cubist::hip {
namespace {

using cuda_like::Gpu;

/// Such as `gfx942:sramecc+:xnack-`.
std::string architecture_of(const Gpu& gpu) {
  Properties properties{};
  gpu.api.check(driver().hipGetDeviceProperties(&properties, gpu.ordinal), "describe the GPU");
  return properties.architecture.data();
}

/// With the chip, since many are called only "AMD Radeon Graphics".
std::string description_of(const Gpu& gpu) {
  const std::string architecture = architecture_of(gpu);
  const std::string chip = architecture.substr(0, architecture.find(':'));
  const std::string name = gpu.name();
  return name.empty() ? chip : name + " (" + chip + ")";
}

std::vector<std::string> enumerate() {
  std::vector<std::string> descriptions;
  for (const Gpu& gpu : Gpu::all(driver())) descriptions.push_back(description_of(gpu));
  if (descriptions.empty()) throw base::unavailable("HIP finds no GPU", fix_for_no_gpu);
  return descriptions;
}

class HipDevice : public cuda_like::Device {
 public:
  HipDevice(const Gpu& gpu, const amdgpu::Processor& processor)
      : Device(gpu, {.name = {},
                     .description = description_of(gpu),
                     .cubes_make_progress = true,
                     .target = processor.target,
                     .driver = "HIP " + driver().release()}),
        processor_(processor) {}

  [[nodiscard]] compiler::Compiler compiler() const override {
    return amdgpu::compiler_for(processor_);
  }

 private:
  std::unique_ptr<hal::Kernel> make_kernel(abi::Binary& binary) override {
    return load_kernel(connection(), binary);
  }

  amdgpu::Processor processor_;
};

}  // namespace

const hal::Backend backend{
    .name = "hip",
    .enumerate = enumerate,
    .open = [](const hal::OpenRequest& request) -> std::unique_ptr<hal::Device> {
      const Gpu gpu(driver(), request.ordinal);
      return std::make_unique<HipDevice>(gpu, amdgpu::describe_gpu(architecture_of(gpu)));
    },
    .numbers_its_devices = true,
    .may_be_default = nullptr,
    .dlpack_device_type = kDLROCM,
    .needs_self_test = true};

}  // namespace cubist::hip
