#pragma once

#include <memory>
#include <utility>

#include "cubist/runtime/device.hpp"
#include "hal/device.hpp"
#include "runtime/device_log.hpp"
#include "runtime/kernel_cache.hpp"

namespace cubist::runtime {

class StreamState {
 public:
  explicit StreamState(DeviceState& device) : device_(device) {}
  [[nodiscard]] DeviceState& device() const { return device_; }

 private:
  DeviceState& device_;
};

/// What all `Device` handles to one device share. It is never destroyed.
class DeviceState {
 public:
  DeviceState(std::unique_ptr<hal::Device> backend, DeviceOptions options)
      : backend_(std::move(backend)),
        options_(std::move(options)),
        kernels_(*backend_, options_),
        log_(*backend_, options_) {}

  [[nodiscard]] hal::Device& backend() const { return *backend_; }
  [[nodiscard]] const DeviceOptions& options() const { return options_; }
  KernelCache& kernels() { return kernels_; }
  StreamState& stream() { return stream_; }
  DeviceLog& log() { return log_; }

 private:
  std::unique_ptr<hal::Device> backend_;
  DeviceOptions options_;
  KernelCache kernels_;
  DeviceLog log_;
  StreamState stream_{*this};
};

}  // namespace cubist::runtime
