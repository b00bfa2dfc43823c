#include "devices/cuda_like/device.hpp"

#include <string>
#include <utility>

#include "cubist/error.hpp"

namespace cubist::cuda_like {
namespace {

/// On the GPU, or pinned on the host.
class OwnedMemory : public hal::Memory {
 public:
  explicit OwnedMemory(const Connection& connection) : connection_(connection) {}
  OwnedMemory(const OwnedMemory&) = delete;
  OwnedMemory& operator=(const OwnedMemory&) = delete;
  ~OwnedMemory() override {
    const auto current = connection_.enter_relaxed();
    host != nullptr ? connection_.api.deallocate_pinned(host) : connection_.api.deallocate(address);
  }

 private:
  const Connection& connection_;
};

}  // namespace

Device::Device(const Gpu& gpu, DeviceProperties properties)
    : hal::Device({.queues = hal::Queues::concurrent,
                   .stages_transfers = true,
                   .copies_between_devices = true}),
      api_(gpu.api),
      ordinal_(gpu.ordinal),
      connection_{api_},
      properties_(std::move(properties)) {
  const Dialect& dialect = api_.dialect;
  properties_.name = std::string(dialect.backend) + ":" + std::to_string(ordinal_);
  properties_.is_gpu = true;
  properties_.multiprocessors = gpu.query(dialect.attribute_multiprocessors);
  const auto most_along = [&](int axis) { return gpu.query(dialect.attribute_max_grid_x + axis); };
  connection_.max_cubes = {most_along(0), most_along(1), most_along(2)};
  api_.check(api_.get_total_memory(&properties_.memory_bytes, gpu.handle),
             "measure the GPU's memory");
  api_.check(api_.retain_context(&connection_.context, gpu.handle), "open the GPU");
}

std::string Device::identity() const { return properties_.description + ", " + api_.version(); }

std::unique_ptr<hal::Memory> Device::allocate(std::size_t bytes) {
  const auto current = connection_.enter_relaxed();
  auto memory = std::make_unique<OwnedMemory>(connection_);
  api_.check(api_.allocate(&memory->address, bytes),
             "allocate " + std::to_string(bytes) + " bytes");
  return memory;
}

std::unique_ptr<hal::Memory> Device::allocate_pinned(std::size_t bytes) {
  const auto current = connection_.enter_relaxed();
  auto memory = std::make_unique<OwnedMemory>(connection_);
  void* pointer = nullptr;
  api_.check(api_.allocate_pinned(&pointer, bytes, api_.dialect.pinned_flags),
             "pin " + std::to_string(bytes) + " bytes");
  memory->host = static_cast<std::byte*>(pointer);
  memory->address = reinterpret_cast<Address>(pointer);
  return memory;
}

std::unique_ptr<hal::Memory> Device::adopt(void* pointer, std::size_t bytes) {
  const auto first = reinterpret_cast<Address>(pointer);
  if (!can_reach(first) || !can_reach(first + bytes - 1)) {
    api_.forget_failure();
    throw Error(ErrorKind::invalid_argument,
                "the " + std::to_string(bytes) + " bytes at the pointer are not all memory of " +
                    properties_.name + ", nor pinned or managed memory");
  }
  auto memory = std::make_unique<hal::Memory>();
  memory->address = first - (first % hal::full_alignment);
  return memory;
}

std::unique_ptr<hal::Graph> Device::make_graph(std::vector<hal::Command> commands) {
  if (!api_.dialect.graphs_need.empty()) return hal::Device::make_graph(std::move(commands));
  return Queue(connection_).capture(commands);
}

bool Device::can_reach(Address address) const {
  const auto current = connection_.enter_relaxed();
  unsigned type = 0;
  int owner = 0;
  return api_.get_pointer_attribute(&type, pointer_memory_type, address) == Status::success &&
         api_.get_pointer_attribute(&owner, pointer_device_ordinal, address) == Status::success &&
         (type != api_.dialect.memory_type_device || owner == ordinal_);
}

}  // namespace cubist::cuda_like
