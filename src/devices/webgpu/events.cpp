// The events of the webgpu queue.

#include "devices/webgpu/queue.hpp"

namespace cubist::webgpu {

/// They are written in turn, and read together, since a read costs a submission and a wait.
struct Queue::Timestamps {
  static constexpr std::uint32_t capacity = 128;

  explicit Timestamps(const Connection& connection)
      : results(connection.make_buffer(capacity * sizeof(std::uint64_t),
                                       WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc)) {
    WGPUQuerySetDescriptor descriptor{};
    descriptor.type = WGPUQueryType_Timestamp;
    descriptor.count = capacity;
    set.reset(driver().DeviceCreateQuerySet(connection.device(), &descriptor));
    connection.check("make timestamps");
  }

  BufferHandle results;
  Owned<WGPUQuerySet, &Driver::QuerySetRelease> set;
  std::uint32_t written = 0;
  std::vector<std::uint64_t> ticks;  ///< Those that have been read.
};

class Queue::Event : public hal::Event {
 public:
  /// The queue is locked.
  Event(Queue& queue, std::shared_ptr<Timestamps> timestamps)
      : queue_(queue), timestamps_(std::move(timestamps)) {
    if (timestamps_ != nullptr) {
      number_ = timestamps_->written++;
      driver().CommandEncoderWriteTimestamp(queue.batches_.encoder_outside_pass(),
                                            timestamps_->set.get(), number_);
    }
    batch_ = queue.batches_.newest();
  }

  bool is_done() override {
    const auto lock = queue_.enter();
    return queue_.batches_.has_run(batch_);
  }
  void wait() override {
    if (!is_done()) queue_.sync();
  }
  double seconds_since(hal::Event& start) override {
    const auto lock = queue_.enter();
    const auto passed = static_cast<std::int64_t>(ticks() - static_cast<Event&>(start).ticks());
    return static_cast<double>(passed) * queue_.batches_.seconds_per_tick();
  }

 private:
  std::uint64_t ticks() {
    Timestamps& all = *timestamps_;
    if (number_ >= all.ticks.size()) {
      driver().CommandEncoderResolveQuerySet(queue_.batches_.encoder_outside_pass(), all.set.get(),
                                             0, all.written, all.results.get(), 0);
      std::vector<std::uint64_t> ticks(all.written);
      queue_.batches_.read(all.results.get(), 0, std::as_writable_bytes(std::span(ticks)));
      all.ticks = std::move(ticks);
    }
    return all.ticks[number_];
  }

  Queue& queue_;
  std::shared_ptr<Timestamps> timestamps_;
  std::uint32_t number_ = 0;
  std::uint64_t batch_ = 0;
};

std::unique_ptr<hal::Event> Queue::record(hal::Timing timing) {
  const auto lock = enter();
  if (timing == hal::Timing::off) return std::make_unique<Event>(*this, nullptr);
  if (!connection_.has_timestamps()) {
    batches_.wait();
    return hal::event_on_host();
  }
  if (timestamps_ == nullptr || timestamps_->written == Timestamps::capacity)
    timestamps_ = std::make_shared<Timestamps>(connection_);
  return std::make_unique<Event>(*this, timestamps_);
}

}  // namespace cubist::webgpu
