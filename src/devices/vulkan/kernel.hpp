#pragma once

// From a record to a pipeline, and the arguments of its launch.

#include <array>
#include <span>

#include "compiler/shader/spirv/codegen.hpp"
#include "devices/vulkan/allocator.hpp"
#include "hal/argument_words.hpp"
#include "hal/device.hpp"
#include "hal/gpu_drivers.hpp"

namespace cubist::vulkan {

class Queue;

struct Pipeline : hal::Kernel {
  Owned<VkPipeline> handle;
  VkPipelineLayout shape = nullptr;
  Layout layout;
  std::vector<analysis::BufferAccess::Use> buffers;
  Buffer tables;
  std::uint64_t units = 0;
  hal::FirstRun first_run;
};

/// Makes one device's pipelines. Any thread may use it.
class Pipelines {
 public:
  Pipelines(const Adapter& adapter, const Connection& api, Queue& queue);

  [[nodiscard]] hal::Compiled compile(const trace::Record& record, const Dump& dump) const;
  [[nodiscard]] std::unique_ptr<hal::Kernel> load(std::string_view bytes) const;

 private:
  struct Stored;
  /// Fills in the driver's cache if it is empty.
  std::unique_ptr<hal::Kernel> make(Stored& stored) const;

  const Adapter& adapter_;
  const Connection& api_;
  Queue& queue_;
  VkPipelineLayout shape_ = nullptr;
};

/// The values of a kernel's fields for one dispatch.
class FieldBytes {
 public:
  FieldBytes(const Pipeline& pipeline, const hal::Dispatch& dispatch, Extent first);
  [[nodiscard]] std::span<const std::byte> bytes() const { return {bytes_.data(), size_}; }

 private:
  std::array<std::byte, 8 * (hal::ArgumentWords::max_argument_words + 12)> bytes_;
  std::size_t size_;
};

}  // namespace cubist::vulkan
