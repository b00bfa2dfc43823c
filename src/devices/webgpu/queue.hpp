#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "devices/webgpu/batches.hpp"
#include "devices/webgpu/bind_groups.hpp"
#include "hal/queue.hpp"

namespace cubist::webgpu {

class Queue;

/// wgpu keeps the buffer for as long as queued work uses it.
struct DeviceMemory : hal::Memory {
  DeviceMemory(const Connection& connection, Queue& owner, std::size_t bytes);
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() override;

  Queue& queue;
  std::size_t used_bytes;  ///< The rest is padding.
  std::size_t whole_bytes;
  BufferHandle buffer;
};

/// The device's one queue, which all streams share.
class Queue : public hal::Queue {
 public:
  Queue(const Connection& connection, Batches& batches, const DeviceProperties& properties);

  void launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) override;
  void copy(const hal::Copy& copy) override;
  void clear(const hal::Clear& clear) override;
  void write(hal::Place to, std::span<const std::byte> bytes) override;
  void read(hal::Place from, std::span<std::byte> bytes) override;
  std::unique_ptr<hal::Event> record(hal::Timing timing) override;
  void sync() override;

  void upload_tables(Pipeline& pipeline);
  /// Drops what would keep the buffer alive.
  void forget(WGPUBuffer buffer);

 private:
  class Event;
  struct Timestamps;

  /// Throws if the device is lost.
  std::unique_lock<std::mutex> enter();
  /// WebGPU cannot bind one buffer both for reading and for writing, even in different ranges.
  const Pipeline& pipeline_for(const hal::Kernel& kernel, const hal::Dispatch& dispatch);
  void write_in_word(const DeviceMemory& memory, std::size_t offset,
                     std::span<const std::byte> bytes);
  [[nodiscard]] Range range_of(const abi::Binding& binding, const Pipeline& pipeline,
                               const hal::Dispatch& dispatch) const;

  const Connection& connection_;
  const DeviceProperties& properties_;
  std::mutex mutex_;
  Batches& batches_;
  BindGroups groups_;
  std::array<BufferHandle, 2> empties_;  ///< For empty buffers that are read, and written.
  std::shared_ptr<Timestamps> timestamps_;
  // Of the launch in progress. They are members so that it allocates nothing.
  std::vector<Range> ranges_;
  std::vector<std::uint64_t> offsets_;
};

}  // namespace cubist::webgpu
