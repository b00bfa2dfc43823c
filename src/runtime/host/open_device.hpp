#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "cubist/runtime/device.hpp"
#include "hal/device.hpp"

namespace cubist::runtime {

/// The part of a device that a fork and the exit are concerned with: its driver, and whether that
/// still runs. `DeviceState` adds memory, streams and kernels. It is never destroyed.
class OpenDevice {
 public:
  OpenDevice(std::unique_ptr<hal::Device> backend, DeviceOptions options)
      : backend_(std::move(backend)), options_(std::move(options)) {}
  virtual ~OpenDevice() = default;

  [[nodiscard]] hal::Device& backend() const { return *backend_; }
  [[nodiscard]] const DeviceOptions& options() const { return options_; }

  /// Whether its driver's exit handlers have run, or are next.
  [[nodiscard]] bool is_closed() const { return is_closed_; }
  void close() { is_closed_ = true; }

  /// `Device::sync`.
  virtual void sync() = 0;

 private:
  std::unique_ptr<hal::Device> backend_;
  std::atomic<bool> is_closed_ = false;
  DeviceOptions options_;
};

}  // namespace cubist::runtime
