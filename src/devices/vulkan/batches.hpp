#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>

#include "devices/vulkan/recorder.hpp"

namespace cubist::vulkan {

/// One command buffer, in a pool of its own.
struct CommandPool {
  CommandPool(const Connection& api, std::uint32_t family, VkCommandBufferLevel level);

  Owned<VkCommandPool> pool;
  VkCommandBuffer commands = nullptr;
};

/// Records commands into batches, numbered from 1, and submits them in order. Only `wait` may
/// overlap with other calls.
class Batches : public Recorder {
 public:
  Batches(const Adapter& adapter, const Connection& api, const Allocator& allocator);

  VkCommandBuffer commands() override;
  /// Submits the batch if it is full, or if the command is worth a submission of its own.
  void end_command(bool is_long = false);

  [[nodiscard]] std::uint64_t newest() const { return submitted_ + (open_ != nullptr ? 1 : 0); }
  /// Submits the batch if it is still open.
  void start(std::uint64_t batch);
  /// For a batch that has been started.
  void wait(std::uint64_t batch) const;
  /// For when the device is idle: the next commands start soon.
  void shrink_batches();
  /// The last batch that has run.
  std::uint64_t follow();

  /// Submits the open batch, and gives the point that the newest one signals.
  TimelinePoint flush();
  /// Later batches wait for the point.
  void start_after(TimelinePoint point);
  /// Waits for the queue, so that all may be destroyed.
  void drain() {
    open_ = nullptr;
    api_.vkQueueWaitIdle(queue_);
  }

  /// Destroys it once the commands so far have run.
  void retire(std::shared_ptr<void> resource);

 private:
  VkDeviceAddress stage(std::span<const std::byte> arguments) override;
  void submit();
  [[nodiscard]] VkResult wait_for(std::uint64_t batch) const;
  /// A batch that is not submitted takes work with it, so any failure is permanent.
  void require(VkResult result, std::string_view doing);
  void destroy_retired(std::uint64_t finished);

  struct Stage {
    Buffer buffer;
    std::uint64_t last_batch = 0;
  };

  const Connection& api_;
  VkQueue queue_ = nullptr;
  Owned<VkSemaphore> finished_;  ///< Counts the batches that have run.
  bool polls_;
  bool is_lost_ = false;
  std::deque<CommandPool> pools_;
  std::uint64_t submitted_ = 0;
  VkCommandBuffer open_ = nullptr;
  unsigned batch_size_ = 0;
  unsigned batch_limit_ = 1;
  std::uint64_t commands_since_idle_ = 0;
  std::array<Stage, 2> stages_;  ///< The host fills the first while the device reads the second.
  std::size_t staged_bytes_ = 0;
  std::deque<std::pair<std::uint64_t, std::shared_ptr<void>>> retired_;
};

}  // namespace cubist::vulkan
