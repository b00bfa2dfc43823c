// The cuda device: a GPU's primary context.

#include "devices/cuda_like/device.hpp"

#include <dlpack/dlpack.h>

#include <string>

#include "base/unavailable.hpp"
#include "compiler/llvm/nvptx/compile.hpp"
#include "devices/cuda/backend.hpp"
#include "devices/cuda/kernel.hpp"

namespace cubist::cuda {
namespace {

using cuda_like::Gpu;

nvptx::Processor processor_of(const Gpu& gpu) {
  const int cuda = driver().cuda_version();
  return nvptx::describe_gpu((10 * gpu.query(attribute::compute_capability_major)) +
                                 gpu.query(attribute::compute_capability_minor),
                             gpu.query(attribute::max_shared_memory_per_block_optin),
                             nvptx::ptx_of_driver(cuda), cuda / 1000);
}

std::vector<std::string> enumerate() {
  std::vector<std::string> names;
  for (const Gpu& gpu : Gpu::all(driver())) names.push_back(gpu.name());
  if (names.empty()) throw base::unavailable("NVIDIA's driver finds no GPU", fix_for_no_gpu);
  return names;
}

class CudaDevice : public cuda_like::Device {
 public:
  CudaDevice(const Gpu& gpu, const nvptx::Processor& processor)
      : Device(gpu, {.name = {},
                     .description = gpu.name(),
                     .cubes_make_progress = true,
                     .target = processor.target,
                     .driver = "NVIDIA " + gpu.api.version()}),
        processor_(processor) {}

  [[nodiscard]] compiler::Compiler compiler() const override {
    return nvptx::compiler_for(processor_);
  }

 private:
  std::unique_ptr<hal::Kernel> make_kernel(abi::Binary& binary) override {
    return load_kernel(connection(), binary);
  }

  nvptx::Processor processor_;
};

}  // namespace

const hal::Backend backend{
    .name = "cuda",
    .enumerate = enumerate,
    .open = [](const hal::OpenRequest& request) -> std::unique_ptr<hal::Device> {
      const Gpu gpu(driver(), request.ordinal);
      return std::make_unique<CudaDevice>(gpu, processor_of(gpu));
    },
    .numbers_its_devices = true,
    .may_be_default = [](int /*ordinal*/) { return true; },
    .dlpack_device_type = kDLCUDA};

}  // namespace cubist::cuda
