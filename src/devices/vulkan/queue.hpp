#pragma once

#include <mutex>
#include <vector>

#include "devices/vulkan/batches.hpp"
#include "hal/queue.hpp"

namespace cubist::vulkan {

/// The device's one queue, which all streams share.
class Queue : public hal::Queue {
 public:
  Queue(const Adapter& adapter, const Connection& api, const Allocator& allocator)
      : adapter_(adapter), api_(api), allocator_(allocator), batches_(adapter, api, allocator) {}

  void launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) override;
  void copy(const hal::Copy& copy) override;
  void clear(const hal::Clear& clear) override;
  void replay(const hal::Graph& graph) override;
  std::unique_ptr<hal::Event> record(hal::Timing timing) override;
  void sync() override;

  TimelinePoint flush();
  void start_after(TimelinePoint point);
  void drain();

  /// A buffer that every later command may read.
  Buffer upload_constants(std::span<const std::byte> bytes);
  /// Destroys it once the commands so far have run.
  void retire(std::shared_ptr<void> resource);

 private:
  class Event;
  struct Timestamp {
    VkQueryPool pool = nullptr;
    std::uint32_t number = 0;
  };

  Timestamp write_timestamp();
  void wait_for_batch(std::uint64_t batch);

  const Adapter& adapter_;
  const Connection& api_;
  const Allocator& allocator_;
  std::mutex mutex_;
  Batches batches_;
  std::vector<Owned<VkQueryPool>> timestamp_pools_;
  std::vector<Timestamp> spare_timestamps_;
};

}  // namespace cubist::vulkan
