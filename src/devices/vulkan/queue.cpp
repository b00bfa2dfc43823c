#include "devices/vulkan/queue.hpp"

#include <cstring>

#include <llvm/Support/MathExtras.h>

#include "devices/vulkan/graph.hpp"
#include "devices/vulkan/kernel.hpp"

namespace cubist::vulkan {
namespace {

// From about here the device takes longer over a command than the host over a submission.
constexpr std::uint64_t many_units = 1U << 22U;
constexpr std::size_t many_bytes = 1 << 20;

}  // namespace

class Queue::Event : public hal::Event {
 public:
  Event(Queue& queue, std::uint64_t batch, Timestamp timestamp)
      : queue_(queue), batch_(batch), timestamp_(timestamp) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() override {
    if (timestamp_.pool == nullptr) return;
    const std::scoped_lock lock(queue_.mutex_);
    queue_.spare_timestamps_.push_back(timestamp_);
  }

  bool is_done() override {
    const std::scoped_lock lock(queue_.mutex_);
    queue_.batches_.start(batch_);
    return queue_.batches_.follow() >= batch_;
  }
  void wait() override { queue_.wait_for_batch(batch_); }
  double seconds_since(hal::Event& start) override {
    const Adapter& adapter = queue_.adapter_;
    const std::uint64_t passed = ticks() - static_cast<Event&>(start).ticks();
    return static_cast<double>(llvm::SignExtend64(passed, adapter.timestamp_bits)) *
           adapter.timestamp_seconds;
  }

 private:
  [[nodiscard]] std::uint64_t ticks() const {
    const Connection& api = queue_.api_;
    api.require_open();
    std::uint64_t ticks = 0;
    check(api.vkGetQueryPoolResults(api.device, timestamp_.pool, timestamp_.number, 1, sizeof ticks,
                                    &ticks, sizeof ticks,
                                    VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "read a timestamp");
    return ticks;
  }

  Queue& queue_;
  std::uint64_t batch_;
  Timestamp timestamp_;
};

void Queue::launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) {
  const auto& pipeline = static_cast<const Pipeline&>(kernel);
  if (!adapter_.properties.is_gpu) pipeline.first_run.admit(kernel.name);
  const std::scoped_lock lock(mutex_);
  batches_.launch(kernel, dispatch);
  batches_.end_command(dispatch.cubes.volume() * pipeline.units >= many_units);
}

void Queue::copy(const hal::Copy& copy) {
  const std::scoped_lock lock(mutex_);
  batches_.copy(copy);
  batches_.end_command(copy.bytes >= many_bytes);
}

void Queue::clear(const hal::Clear& clear) {
  const std::scoped_lock lock(mutex_);
  batches_.clear(clear);
  // A small one is for the command that follows, and goes with it.
  if (clear.bytes >= many_bytes) batches_.end_command();
}

void Queue::replay(const hal::Graph& graph) {
  for (const hal::Command& command : graph.commands) {
    if (const auto* one = std::get_if<hal::Launch>(&command))
      static_cast<const Pipeline*>(one->kernel)->first_run.admit(one->kernel->name);
  }
  const std::scoped_lock lock(mutex_);
  batches_.execute(commands_of(graph));
  batches_.end_command(true);
}

Queue::Timestamp Queue::write_timestamp() {
  VkCommandBuffer open = batches_.commands();
  if (spare_timestamps_.empty()) {
    const VkQueryPoolCreateInfo request{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = 256};
    VkQueryPool pool = nullptr;
    check(api_.vkCreateQueryPool(api_.device, &request, nullptr, &pool), "make timestamps");
    timestamp_pools_.push_back(api_.own(pool, api_.vkDestroyQueryPool));
    for (std::uint32_t k = 0; k < request.queryCount; ++k) spare_timestamps_.push_back({pool, k});
  }
  const Timestamp timestamp = spare_timestamps_.back();
  spare_timestamps_.pop_back();
  api_.vkCmdResetQueryPool(open, timestamp.pool, timestamp.number, 1);
  api_.vkCmdWriteTimestamp(open, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamp.pool,
                           timestamp.number);
  return timestamp;
}

std::unique_ptr<hal::Event> Queue::record(hal::Timing timing) {
  if (timing == hal::Timing::on && adapter_.timestamp_bits == 0) {
    sync();
    return hal::event_on_host();
  }
  const std::scoped_lock lock(mutex_);
  const Timestamp timestamp = timing == hal::Timing::on ? write_timestamp() : Timestamp{};
  return std::make_unique<Event>(*this, batches_.newest(), timestamp);
}

void Queue::wait_for_batch(std::uint64_t batch) {
  std::unique_lock lock(mutex_);
  batches_.start(batch);
  lock.unlock();
  batches_.wait(batch);
  lock.lock();
  if (batches_.follow() == batches_.newest()) batches_.shrink_batches();
}

void Queue::sync() {
  std::unique_lock lock(mutex_);
  const std::uint64_t batch = batches_.newest();
  lock.unlock();
  wait_for_batch(batch);
}

TimelinePoint Queue::flush() {
  const std::scoped_lock lock(mutex_);
  return batches_.flush();
}

void Queue::start_after(TimelinePoint point) {
  const std::scoped_lock lock(mutex_);
  batches_.start_after(point);
}

void Queue::drain() {
  const std::scoped_lock lock(mutex_);
  batches_.drain();
}

Buffer Queue::upload_constants(std::span<const std::byte> bytes) {
  auto source = std::make_shared<Buffer>(allocator_.allocate(bytes.size(), Purpose::upload));
  std::memcpy(source->mapped, bytes.data(), bytes.size());
  Buffer constants = allocator_.allocate(bytes.size(), Purpose::device);
  const VkBufferCopy region{0, 0, bytes.size()};
  const std::scoped_lock lock(mutex_);
  batches_.barrier();  // its memory may have been another buffer's
  api_.vkCmdCopyBuffer(batches_.commands(), source->handle, constants.handle, 1, &region);
  batches_.barrier();
  batches_.retire(std::move(source));
  return constants;
}

void Queue::retire(std::shared_ptr<void> resource) {
  const std::scoped_lock lock(mutex_);
  batches_.retire(std::move(resource));
}

}  // namespace cubist::vulkan
