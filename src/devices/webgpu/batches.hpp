#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "devices/webgpu/driver.hpp"
#include "devices/webgpu/kernel.hpp"

namespace cubist::webgpu {

inline constexpr std::size_t word_bytes = 4;

/// Gathers dispatches into one pass, since a submission costs as much as dozens of them.
/// It is not thread-safe. Offsets and sizes are multiples of 4 bytes.
class Batches {
 public:
  explicit Batches(const Connection& connection);

  /// The buffer that every bind group has at binding 0.
  [[nodiscard]] WGPUBuffer arguments() const { return arguments_.get(); }

  /// Gives the dispatch's struct of arguments, for the caller to fill in.
  std::span<std::byte> dispatch(const Pipeline& pipeline, WGPUBindGroup group, Extent cubes);
  /// For a command other than a dispatch.
  WGPUCommandEncoder encoder_outside_pass();
  void write(WGPUBuffer buffer, std::uint64_t offset, std::span<const std::byte> bytes);
  /// At any offset and of any size.
  void read(WGPUBuffer buffer, std::uint64_t offset, std::span<std::byte> bytes);

  /// Starts the gathered work if there is enough of it, and the device has no other.
  void submit_if_worthwhile();
  void wait();

  /// Batches are numbered from 1. This is the one that holds the latest work.
  [[nodiscard]] std::uint64_t newest() const { return submitted_ + (has_gathered() ? 1 : 0); }
  /// Starts the batch if it is still being gathered.
  bool has_run(std::uint64_t batch);
  [[nodiscard]] double seconds_per_tick() const;

 private:
  WGPUCommandEncoder encoder();
  [[nodiscard]] bool has_gathered() const { return encoder_ || has_written_; }
  void end_pass();
  void submit();
  bool is_idle(bool waits);
  void read_part(WGPUBuffer buffer, std::uint64_t offset, std::span<std::byte> bytes);

  const Driver& api_;
  const Connection& connection_;
  Owned<WGPUQueue, &Driver::QueueRelease> queue_;
  BufferHandle arguments_;
  BufferHandle staging_;
  std::uint64_t staging_bytes_ = 0;
  bool is_mapped_ = false;

  Owned<WGPUCommandEncoder, &Driver::CommandEncoderRelease> encoder_;
  Owned<WGPUComputePassEncoder, &Driver::ComputePassEncoderRelease> pass_;
  const Pipeline* pipeline_ = nullptr;  ///< That the pass has set.
  std::vector<std::byte> gathered_arguments_;
  std::uint64_t gathered_units_ = 0;
  unsigned gathered_passes_ = 0;
  std::uint64_t written_bytes_ = 0;  ///< That wgpu may still hold a copy of.
  bool has_written_ = false;         ///< Since the last submission.
  std::uint64_t submitted_ = 0;
  std::uint64_t finished_ = 0;
};

}  // namespace cubist::webgpu
