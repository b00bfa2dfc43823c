#pragma once

#include <deque>

#include "devices/cuda_like/gpu.hpp"
#include "devices/cuda_like/queue.hpp"
#include "hal/device.hpp"

namespace cubist::cuda_like {

/// A GPU's memory, streams and graphs. A backend adds its compiler, and loads its kernels.
class Device : public hal::Device {
 public:
  /// It fills in the name, and the sizes that the driver tells.
  Device(const Gpu& gpu, DeviceProperties properties);

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }
  [[nodiscard]] std::string identity() const override;

  std::unique_ptr<hal::Memory> allocate(std::size_t bytes) override;
  std::unique_ptr<hal::Memory> allocate_pinned(std::size_t bytes) override;
  std::unique_ptr<hal::Memory> adopt(void* pointer, std::size_t bytes) override;
  void* pointer_to(hal::Place place) override { return as_pointer(place.address()); }

  hal::Queue& make_queue() override { return queues_.emplace_back(connection_); }
  std::unique_ptr<hal::Graph> make_graph(std::vector<hal::Command> commands) override;

 protected:
  [[nodiscard]] const Connection& connection() const { return connection_; }

 private:
  [[nodiscard]] bool can_reach(Address address) const;

  const Driver& api_;
  int ordinal_;
  Connection connection_;
  DeviceProperties properties_;
  std::deque<Queue> queues_;
};

}  // namespace cubist::cuda_like
