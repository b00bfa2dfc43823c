#pragma once

// From SPIR-V to a pipeline.

#include "devices/vulkan/allocator.hpp"
#include "hal/device.hpp"
#include "hal/gpu_drivers.hpp"

namespace cubist::vulkan {

class Queue;

struct Pipeline : hal::Kernel {
  Owned<VkPipeline> handle;
  VkPipelineLayout shape = nullptr;
  abi::Arguments arguments;
  std::vector<abi::BufferUse> buffers;
  Buffer table;
  std::uint64_t units = 0;
  unsigned parts = 1;
  hal::FirstRun first_run;
};

/// Makes one device's pipelines. Any thread may use it.
class Pipelines {
 public:
  Pipelines(const Adapter& adapter, const Connection& api, Queue& queue);

  /// Fills in the driver's cache, of this pipeline alone, if it is empty.
  [[nodiscard]] std::unique_ptr<hal::Kernel> load(abi::Binary& binary) const;

 private:
  const Adapter& adapter_;
  const Connection& api_;
  Queue& queue_;
  Owned<VkPipelineLayout> shape_;
};

}  // namespace cubist::vulkan
