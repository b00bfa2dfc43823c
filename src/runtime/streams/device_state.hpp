#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>

#include "cubist/runtime/device.hpp"
#include "hal/device.hpp"
#include "runtime/compile/kernel_cache.hpp"
#include "runtime/memory/held.hpp"
#include "runtime/memory/pool.hpp"
#include "runtime/streams/device_log.hpp"
#include "runtime/streams/span.hpp"
#include "runtime/streams/stream_state.hpp"
#include "runtime/streams/transfers.hpp"

namespace cubist::runtime {

/// What all `Device` handles to one device share. It is never destroyed.
class DeviceState final : public OpenDevice {
 public:
  DeviceState(std::unique_ptr<hal::Device> opened, DeviceOptions chosen,
              std::unique_ptr<SpanSink> profiler);

  KernelCache& kernels() { return kernels_; }
  DiskCache& disk_cache() { return disk_cache_; }
  /// Null if there is no profile.
  [[nodiscard]] SpanSink* profiler() const { return profiler_.get(); }
  std::recursive_mutex& tuning_mutex() { return tuning_mutex_; }
  /// Whether it only imitates a GPU, so that its times say nothing.
  [[nodiscard]] bool is_emulated() const {
    const DeviceProperties& properties = backend().properties();
    return !properties.is_gpu && properties.target.simd_registers == 0;
  }
  DeviceLog& log() { return log_; }
  Streams& streams() { return streams_; }
  Transfers& transfers() { return transfers_; }
  /// The user's memory that has been dropped, and waits for its work to end.
  Held& dropped() { return dropped_; }
  /// What the graphs of other libraries use.
  Held& kept_for_graphs() { return kept_for_graphs_; }

  /// From the pool, whether or not the stream is being captured. The size is possible, and not 0.
  AnyBuffer allocate(const StreamState& stream, Type type, std::size_t count);
  [[nodiscard]] MemoryUsage memory_usage() const;
  void trim();
  void sync() override;

  /// What follows any wait for the device: memory is released, prints are flushed, kernels' errors
  /// are thrown. Those of another stream are left to it, unless this one's work depends on them.
  void deliver(StreamState& stream) { deliver(stream, log_.channels_of(stream)); }
  void deliver(StreamState& stream, DeviceLog::Channels channels);
  /// If the kernels in memory are at their limit, waits for the device and frees the oldest.
  void drop_old_kernels();

  /// Throws "WHAT belongs to OWNER, but USER is on THIS".
  void require_own(const OpenDevice& owner, std::string_view what, std::string_view user) const;
  /// A buffer on no device passes.
  void require_own(const AnyBuffer& buffer, std::string_view what, std::string_view user) const;

 private:
  void note_kernel(CachedKernel& entry, std::chrono::steady_clock::time_point start);

  DiskCache disk_cache_;
  std::unique_ptr<SpanSink> profiler_;
  base::Watched<std::recursive_mutex> tuning_mutex_;
  DeviceLog log_;
  KernelCache kernels_;
  Streams streams_;
  Pool pool_;
  Transfers transfers_;
  Held dropped_;
  Held kept_for_graphs_;
};

/// Throws for a placeholder.
inline DeviceState& device_of(const Allocation& allocation) {
  return static_cast<DeviceState&>(allocation.device());
}

}  // namespace cubist::runtime
