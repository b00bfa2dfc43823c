#pragma once

#include <memory>
#include <utility>

#include "cubist/runtime/stream.hpp"

namespace cubist::detail {

/// Between the public handles and what they stand for.
struct RuntimeAccess {
  static runtime::DeviceState& state(const Device& device) { return *device.state_; }
  static runtime::StreamState& state(const Stream& stream) { return *stream.state_; }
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
