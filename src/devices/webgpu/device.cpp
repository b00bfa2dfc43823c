// The webgpu device. Each allocation is one buffer of wgpu's, padded to whole elements.

#include <string>

#include <llvm/Support/MathExtras.h>

#include "calibration/calibrate.hpp"
#include "compiler/shader/wgsl/compile.hpp"
#include "devices/webgpu/backend.hpp"
#include "devices/webgpu/queue.hpp"
#include "devices/webgpu/target.hpp"
#include "hal/gpu_drivers.hpp"

namespace cubist::webgpu {
namespace {

using wgsl::binding_granule;

class WebGpuDevice : public hal::Device {
 public:
  explicit WebGpuDevice(const hal::OpenRequest& request)
      : Device({.splits_allocations = false,
                .copy_granule = word_bytes,
                .clear_granule = word_bytes,
                .counts_multiprocessors = false,
                .crashes_in_forked_exit = true}),
        adapter_(adapters()[request.ordinal]),
        connection_(adapter_),
        batches_(connection_),
        profile_(describe_adapter(adapter_, connection_, batches_, request)),
        properties_{
            .name = "webgpu:" + std::to_string(request.ordinal),
            .description = adapter_.name,
            .is_gpu = adapter_.is_gpu(),
            .multiprocessors = 1,
            .memory_bytes = llvm::alignDown(connection_.limits().maxBufferSize, binding_granule),
            .target = {},
            .max_buffer_bytes =
                llvm::alignDown(connection_.limits().maxStorageBufferBindingSize, binding_granule),
            .driver = identity_of(adapter_)},
        queue_(connection_, batches_, properties_) {
    calibration::calibrate(*this, profile_.target, request);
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

  [[nodiscard]] compiler::Compiler compiler() const override {
    return wgsl::compiler_for(profile_);
  }

  hal::Queue& make_queue() override { return queue_; }

 private:
  /// wgpu-native has no pipeline cache to keep.
  std::unique_ptr<hal::Kernel> make_kernel(abi::Binary& binary) override {
    auto pipeline = std::make_unique<Pipeline>(connection_, binary);
    queue_.upload_tables(*pipeline);
    return pipeline;
  }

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
    .open = [](const hal::OpenRequest& request) -> std::unique_ptr<hal::Device> {
      hal::require_room_under_file_limit(adapters()[request.ordinal].workarounds);
      return std::make_unique<WebGpuDevice>(request);
    },
    .numbers_its_devices = true,
    .may_be_default =
        [](int ordinal) { return hal::may_have_a_gpu() && adapters()[ordinal].is_gpu(); }};

}  // namespace cubist::webgpu
