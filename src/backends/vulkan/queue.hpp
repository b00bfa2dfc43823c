#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>

#include "backends/vulkan/allocator.hpp"

namespace cubist::vulkan {

/// When the commands of a queue last read and wrote a buffer, counted in barriers.
struct Uses {
  std::uint64_t read = 0;
  std::uint64_t written = 0;
};

/// Records commands into batches and submits them in order. Its user holds a lock round each call.
class Queue {
 public:
  Queue(const Connection& api, std::uint32_t family, const Allocator& allocator);

  /// The open batch.
  VkCommandBuffer commands();
  void bind(VkPipeline pipeline);

  /// For each buffer of a command, `order` comes first and adds a barrier if the command must wait
  /// for an earlier one. Then `note` records the use.
  void order(const Uses& uses, bool writes);
  void note(Uses& uses, bool writes) const { (writes ? uses.written : uses.read) = barriers_; }
  /// Submits the batch if it is full, or if the command is worth a submission of its own.
  void end_command(bool is_long = false);
  /// Lets the host read, after `finish`, what the commands so far write.
  void show_to_host();
  /// Waits for all commands.
  void finish();

  static constexpr std::size_t max_staged_bytes = std::size_t{8} << 20U;
  struct Staged {
    VkBuffer buffer;
    VkDeviceSize offset;
    VkDeviceAddress address;
  };
  /// A copy for the next command to read.
  Staged stage(std::span<const std::byte> bytes);

  /// Destroys the buffer once the commands so far have run.
  void retire(Buffer buffer);
  /// Destroys the retired buffers whose commands have run; waits for those if the buffers are
  /// large.
  void collect();

 private:
  void barrier(VkPipelineStageFlags stages, VkAccessFlags accesses);
  void submit();
  void wait_for(std::uint64_t batch);
  [[nodiscard]] std::uint64_t newest_batch() const {
    return submitted_ + (open_ != nullptr ? 1 : 0);
  }

  struct Recorder {
    VkCommandPool pool = nullptr;
    VkCommandBuffer commands = nullptr;
  };
  struct Stage {
    Buffer buffer;
    std::uint64_t last_batch = 0;
  };

  const Connection& api_;
  VkQueue queue_ = nullptr;
  VkSemaphore finished_ = nullptr;  ///< Counts the batches that have run.
  std::array<Recorder, 16> recorders_;
  std::uint64_t submitted_ = 0;
  VkCommandBuffer open_ = nullptr;
  VkPipeline bound_ = nullptr;
  unsigned batch_size_ = 0;
  unsigned batch_limit_ = 1;
  std::uint64_t barriers_ = 1;
  std::array<Stage, 2> stages_;  ///< The host fills the first while the device reads the second.
  std::size_t staged_bytes_ = 0;
  std::deque<std::pair<std::uint64_t, Buffer>> retired_;
  std::size_t retired_bytes_ = 0;
};

}  // namespace cubist::vulkan
