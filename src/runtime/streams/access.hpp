#pragma once

#include <memory>
#include <utility>

#include "cubist/runtime/stream.hpp"
#include "runtime/streams/device_state.hpp"

namespace cubist::detail {

/// Between the public handles and what they stand for.
struct RuntimeAccess {
  // These two throw for a device that a fork or the exit has left unusable.
  static runtime::DeviceState& state(const Device& device) {
    runtime::require_usable(*device.state_);
    return *device.state_;
  }
  static runtime::StreamState& state(const Stream& stream) {
    runtime::require_usable(stream.state_->device());
    return *stream.state_;
  }
  static const auto& state(const Event& event) { return event.state_; }

  static Device handle(runtime::DeviceState& device) { return Device(device); }
  /// A counted handle takes over one count.
  static Stream handle(runtime::StreamState& stream, bool is_counted = false) {
    return {stream, is_counted};
  }
  static Event handle(std::shared_ptr<const runtime::EventState> state) {
    Event event;
    event.state_ = std::move(state);
    return event;
  }
};

}  // namespace cubist::detail
