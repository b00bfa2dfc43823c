// The cuda device: a GPU's primary context.

#include <dlpack/dlpack.h>

#include <array>
#include <deque>
#include <string>

#include "base/unavailable.hpp"
#include "compiler/llvm/nvptx/compile.hpp"
#include "cubist/error.hpp"
#include "devices/cuda/backend.hpp"
#include "devices/cuda/kernel.hpp"
#include "devices/cuda/queue.hpp"

namespace cubist::cuda {
namespace {

/// On the GPU, or pinned on the host.
class OwnedMemory : public hal::Memory {
 public:
  explicit OwnedMemory(const Connection& connection) : connection_(connection) {}
  OwnedMemory(const OwnedMemory&) = delete;
  OwnedMemory& operator=(const OwnedMemory&) = delete;
  ~OwnedMemory() override {
    const auto current = connection_.enter_relaxed();
    host != nullptr ? connection_.api.cuMemFreeHost(host) : connection_.api.cuMemFree(address);
  }

 private:
  const Connection& connection_;
};

DeviceHandle handle_of(int ordinal) {
  DeviceHandle handle = 0;
  driver().check(driver().cuDeviceGet(&handle, ordinal), "find the GPU");
  return handle;
}

int query(DeviceHandle handle, int attribute) {
  int value = 0;
  driver().check(driver().cuDeviceGetAttribute(&value, attribute, handle), "describe the GPU");
  return value;
}

std::string name_of(DeviceHandle handle) {
  std::array<char, 256> name{};
  driver().check(driver().cuDeviceGetName(name.data(), name.size(), handle), "name the GPU");
  return name.data();
}

nvptx::Processor processor_of(DeviceHandle handle) {
  const int cuda = driver().cuda_version();
  return nvptx::describe_gpu((10 * query(handle, attribute::compute_capability_major)) +
                                 query(handle, attribute::compute_capability_minor),
                             query(handle, attribute::max_shared_memory_per_block_optin),
                             nvptx::ptx_of_driver(cuda), cuda / 1000);
}

std::vector<std::string> enumerate() {
  int count = 0;
  driver().check(driver().cuDeviceGetCount(&count), "count the GPUs");
  if (count == 0) throw base::unavailable("NVIDIA's driver finds no GPU", fix_for_no_gpu);
  std::vector<std::string> names(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) names[ordinal] = name_of(handle_of(ordinal));
  return names;
}

class CudaDevice : public hal::Device {
 public:
  explicit CudaDevice(int ordinal)
      : Device({.queues = hal::Queues::concurrent,
                .stages_transfers = true,
                .copies_between_devices = true}),
        api_(driver()),
        handle_(handle_of(ordinal)),
        processor_(processor_of(handle_)),
        connection_{api_},
        properties_{.name = "cuda:" + std::to_string(ordinal),
                    .description = name_of(handle_),
                    .is_gpu = true,
                    .multiprocessors = query(handle_, attribute::multiprocessor_count),
                    .cubes_make_progress = true,
                    .target = processor_.target,
                    .driver = "NVIDIA " + api_.version()} {
    const auto most_along = [&](int axis) { return query(handle_, attribute::max_grid_x + axis); };
    connection_.max_cubes = {most_along(0), most_along(1), most_along(2)};
    api_.check(api_.cuDeviceTotalMem(&properties_.memory_bytes, handle_),
               "measure the GPU's memory");
    api_.check(api_.cuDevicePrimaryCtxRetain(&connection_.context, handle_), "open the GPU");
  }

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }
  [[nodiscard]] std::string identity() const override {
    return properties_.description + ", " + api_.version();
  }

  std::unique_ptr<hal::Memory> allocate(std::size_t bytes) override {
    const auto current = connection_.enter_relaxed();
    auto memory = std::make_unique<OwnedMemory>(connection_);
    api_.check(api_.cuMemAlloc(&memory->address, bytes),
               "allocate " + std::to_string(bytes) + " bytes");
    return memory;
  }

  std::unique_ptr<hal::Memory> allocate_pinned(std::size_t bytes) override {
    const auto current = connection_.enter_relaxed();
    auto memory = std::make_unique<OwnedMemory>(connection_);
    void* pointer = nullptr;
    api_.check(api_.cuMemHostAlloc(&pointer, bytes, host_memory_portable),
               "pin " + std::to_string(bytes) + " bytes");
    memory->host = static_cast<std::byte*>(pointer);
    memory->address = reinterpret_cast<Address>(pointer);
    return memory;
  }

  std::unique_ptr<hal::Memory> adopt(void* pointer, std::size_t bytes) override {
    const auto first = reinterpret_cast<Address>(pointer);
    if (!can_reach(first) || !can_reach(first + bytes - 1)) {
      throw Error(ErrorKind::invalid_argument,
                  "the " + std::to_string(bytes) + " bytes at the pointer are not all memory of " +
                      properties_.name + ", nor pinned or managed memory");
    }
    auto memory = std::make_unique<hal::Memory>();
    memory->address = first - (first % hal::full_alignment);
    return memory;
  }
  void* pointer_to(hal::Place place) override { return as_pointer(place.address()); }

  [[nodiscard]] compiler::Compiler compiler() const override {
    return nvptx::compiler_for(processor_);
  }

  hal::Queue& make_queue() override { return queues_.emplace_back(connection_); }
  std::unique_ptr<hal::Graph> make_graph(std::vector<hal::Command> commands) override {
    return Queue(connection_).capture(commands);
  }

 private:
  std::unique_ptr<hal::Kernel> make_kernel(abi::Binary& binary) override {
    const RelaxedCapture relaxed(api_);
    return load_kernel(connection_, binary);
  }

  [[nodiscard]] bool can_reach(Address address) const {
    const auto current = connection_.enter_relaxed();
    unsigned type = 0;
    int owner = 0;
    return api_.cuPointerGetAttribute(&type, pointer_memory_type, address) == Status::success &&
           api_.cuPointerGetAttribute(&owner, pointer_device_ordinal, address) == Status::success &&
           (type != memory_type_device || handle_of(owner) == handle_);
  }

  const Driver& api_;
  DeviceHandle handle_;
  nvptx::Processor processor_;
  Connection connection_;
  DeviceProperties properties_;
  std::deque<Queue> queues_;
};

}  // namespace

const hal::Backend backend{
    .name = "cuda",
    .enumerate = enumerate,
    .open = [](const hal::OpenRequest& request) -> std::unique_ptr<hal::Device> {
      return std::make_unique<CudaDevice>(request.ordinal);
    },
    .numbers_its_devices = true,
    .may_be_default = [](int /*ordinal*/) { return true; },
    .dlpack_device_type = kDLCUDA};

}  // namespace cubist::cuda
