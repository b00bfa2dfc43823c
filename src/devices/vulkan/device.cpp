// The vulkan device: one compute queue of a logical device.

#include <string>

#include "base/float_environment.hpp"
#include "calibration/calibrate.hpp"
#include "compiler/shader/spirv/compile.hpp"
#include "devices/vulkan/backend.hpp"
#include "devices/vulkan/graph.hpp"
#include "devices/vulkan/kernel.hpp"
#include "devices/vulkan/queue.hpp"
#include "hal/gpu_drivers.hpp"
#include "hal/graphics.hpp"

namespace cubist::vulkan {
namespace {

class QueuedMemory : public DeviceMemory {
 public:
  QueuedMemory(Queue& queue, Buffer owned) : queue_(queue) {
    buffer = std::move(owned);
    address = buffer.address;
    host = buffer.mapped;
  }
  QueuedMemory(const QueuedMemory&) = delete;
  QueuedMemory& operator=(const QueuedMemory&) = delete;
  ~QueuedMemory() override { queue_.retire(std::make_shared<Buffer>(std::move(buffer))); }

 private:
  Queue& queue_;
};

class VulkanDevice : public hal::Device, hal::Graphics {
 public:
  VulkanDevice(const Adapter& adapter, const hal::OpenRequest& request)
      : Device({.stages_transfers = true,
                .clear_granule = 4,
                .counts_multiprocessors = adapter.counts_multiprocessors,
                .crashes_in_forked_exit = true,
                .splits_cubes = true}),
        adapter_(adapter),
        properties_(adapter_.properties),
        is_adopted_(request.adopted != nullptr),
        api_(adapter_.driver, is_adopted_ ? request.adopted->device : adapter_.make_device()),
        allocator_(adapter_, api_),
        queue_(adapter_, api_, allocator_),
        pipelines_(adapter_, api_, queue_) {
    properties_.name = "vulkan:" + (is_adopted_ ? "adopted" : std::to_string(request.ordinal));
    calibration::calibrate(*this, adapter_.profile.target, request);
    properties_.target = adapter_.profile.target;
  }

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }
  [[nodiscard]] std::string identity() const override { return adapter_.identity; }

  std::unique_ptr<hal::Memory> allocate(std::size_t bytes) override {
    return std::make_unique<QueuedMemory>(queue_, allocator_.allocate(bytes, Purpose::device));
  }
  std::unique_ptr<hal::Memory> allocate_pinned(std::size_t bytes) override {
    return std::make_unique<QueuedMemory>(queue_, allocator_.allocate(bytes, Purpose::transfer));
  }

  [[nodiscard]] compiler::Compiler compiler() const override {
    return spirv::compiler_for(adapter_.profile);
  }

  hal::Queue& make_queue() override { return queue_; }
  std::unique_ptr<hal::Graph> make_graph(std::vector<hal::Command> commands) override {
    return record_graph(adapter_, api_, allocator_, queue_, commands);
  }

  hal::Graphics* graphics() override { return is_adopted_ ? this : nullptr; }

 private:
  std::unique_ptr<hal::Memory> adopt_buffer(VkBuffer buffer, std::size_t bytes) override {
    return std::make_unique<QueuedMemory>(queue_, allocator_.adopt(buffer, bytes));
  }
  TimelinePoint submit() override { return queue_.flush(); }
  void wait_for(TimelinePoint point) override { queue_.start_after(point); }
  void release() override {
    queue_.drain();
    api_.close();
  }

  std::unique_ptr<hal::Kernel> make_kernel(abi::Binary& binary) override {
    return pipelines_.load(binary);
  }

  Adapter adapter_;
  DeviceProperties properties_;
  bool is_adopted_;
  Connection api_;
  Allocator allocator_;
  Queue queue_;
  Pipelines pipelines_;
};

std::vector<std::string> enumerate() {
  std::vector<std::string> names;
  for (const Adapter& adapter : adapters()) names.push_back(adapter.properties.description);
  return names;
}

}  // namespace

const hal::Backend backend{
    .name = "vulkan",
    .enumerate = enumerate,
    .open = [](const hal::OpenRequest& request) -> std::unique_ptr<hal::Device> {
      const Adapter adapter = adapter_for(request);
      hal::require_room_under_file_limit(adapter.profile.workarounds);
      const base::DefaultFloatEnvironment for_a_software_drivers_threads;
      return std::make_unique<VulkanDevice>(adapter, request);
    },
    .numbers_its_devices = true,
    .may_be_default =
        [](int ordinal) { return hal::may_have_a_gpu() && adapters()[ordinal].properties.is_gpu; }};

}  // namespace cubist::vulkan
