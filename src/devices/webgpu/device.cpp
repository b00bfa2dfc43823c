// The webgpu device. Each allocation is one buffer of wgpu's, padded to whole elements.

#include <string>

#include <llvm/Support/MathExtras.h>

#include "compiler/shader/wgsl/codegen.hpp"
#include "devices/webgpu/backend.hpp"
#include "devices/webgpu/queue.hpp"
#include "devices/webgpu/target.hpp"
#include "hal/driver_probe.hpp"
#include "hal/gpu_drivers.hpp"

namespace cubist::webgpu {
namespace {

using wgsl::binding_granule;

class WebGpuDevice : public hal::Device {
 public:
  WebGpuDevice(int ordinal, const DeviceOptions& options)
      : Device(
            {.splits_allocations = false, .copy_granule = word_bytes, .clear_granule = word_bytes}),
        adapter_(adapters()[ordinal]),
        connection_(adapter_),
        batches_(connection_),
        profile_(describe_adapter(adapter_, connection_, batches_, options)),
        properties_{
            .name = "webgpu:" + std::to_string(ordinal),
            .description = adapter_.name,
            .is_gpu = adapter_.is_gpu(),
            .multiprocessors = 1,
            .memory_bytes = llvm::alignDown(connection_.limits().maxBufferSize, binding_granule),
            .target = {},
            .max_buffer_bytes =
                llvm::alignDown(connection_.limits().maxStorageBufferBindingSize, binding_granule)},
        queue_(connection_, batches_, properties_) {
    hal::calibrate(*this, profile_.target, options);
    properties_.target = profile_.target;
  }

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }
  [[nodiscard]] std::string identity() const override { return identity_of(adapter_); }

  std::unique_ptr<hal::Memory> allocate(std::size_t bytes) override {
    return std::make_unique<DeviceMemory>(connection_, queue_, bytes);
  }
  void reuse(hal::Memory& memory, std::size_t bytes) override {
    static_cast<DeviceMemory&>(memory).used_bytes = bytes;
  }

  hal::Compiled compile(const trace::Record& record, const Dump& dump) override {
    auto pipeline = std::make_unique<Pipeline>(connection_, record.signature.name,
                                               record.signature.units.volume(),
                                               wgsl::generate(record, profile_, dump));
    queue_.upload_tables(*pipeline);
    std::string bytes = store(*pipeline);
    trace::log::Sites log = std::move(pipeline->code.log);
    return hal::compiled(std::move(pipeline), std::move(log), std::move(bytes));
  }
  std::unique_ptr<hal::Kernel> load(std::string_view bytes) override {
    std::unique_ptr<Pipeline> pipeline = load_pipeline(connection_, bytes);
    queue_.upload_tables(*pipeline);
    return pipeline;
  }

  hal::Queue& make_queue() override { return queue_; }

 private:
  const Adapter& adapter_;
  Connection connection_;
  Batches batches_;
  wgsl::Profile profile_;
  DeviceProperties properties_;
  Queue queue_;
};

std::vector<std::string> enumerate() {
  std::vector<std::string> names;
  for (const Adapter& adapter : adapters()) names.push_back(adapter.name);
  return names;
}

}  // namespace

const hal::Backend backend{
    .name = "webgpu",
    .enumerate = enumerate,
    .open = [](int ordinal, const DeviceOptions& options) -> std::unique_ptr<hal::Device> {
      return std::make_unique<WebGpuDevice>(ordinal, options);
    },
    .numbers_its_devices = true,
    .may_be_default =
        [](int ordinal) { return hal::may_have_a_gpu() && adapters()[ordinal].is_gpu(); }};

}  // namespace cubist::webgpu
