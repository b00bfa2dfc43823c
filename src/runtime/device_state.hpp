#pragma once

#include <memory>
#include <string_view>

#include "cubist/runtime/device.hpp"
#include "hal/device.hpp"
#include "runtime/device_log.hpp"
#include "runtime/held.hpp"
#include "runtime/kernel_cache.hpp"
#include "runtime/pool.hpp"
#include "runtime/stream_state.hpp"
#include "runtime/transfers.hpp"

namespace cubist::runtime {

/// What all `Device` handles to one device share. It is never destroyed.
class DeviceState {
 public:
  DeviceState(std::unique_ptr<hal::Device> backend, DeviceOptions options);

  [[nodiscard]] hal::Device& backend() const { return *backend_; }
  [[nodiscard]] const DeviceOptions& options() const { return options_; }
  KernelCache& kernels() { return kernels_; }
  DeviceLog& log() { return log_; }
  Streams& streams() { return streams_; }
  Transfers& transfers() { return transfers_; }
  /// The user's memory that has been dropped, and waits for its work to end.
  Held& dropped() { return dropped_; }

  /// From the pool, whether or not the stream is being captured. The size is possible, and not 0.
  AnyBuffer allocate(const StreamState& stream, Type type, std::size_t count);
  [[nodiscard]] MemoryUsage memory_usage() const;
  void trim();

  /// What follows any wait for the device: memory is let go, prints come out, faults are thrown.
  void deliver(StreamState& stream);

  /// Throws "WHAT belongs to OWNER, but USER is on THIS".
  void require_own(const DeviceState& owner, std::string_view what, std::string_view user) const;
  /// A buffer on no device passes.
  void require_own(const AnyBuffer& buffer, std::string_view what, std::string_view user) const;

 private:
  std::unique_ptr<hal::Device> backend_;
  DeviceOptions options_;
  KernelCache kernels_;
  Streams streams_;
  Pool pool_;
  Transfers transfers_;
  Held dropped_;
  DeviceLog log_;
};

}  // namespace cubist::runtime
