#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "cubist/error.hpp"
#include "cubist/runtime/buffer.hpp"
#include "hal/device.hpp"
#include "runtime/device_state.hpp"

namespace cubist::runtime {

/// The memory behind a buffer and its sub-buffers.
class Allocation {
 public:
  Allocation(DeviceState& device, std::size_t bytes)
      : device_(&device), memory_(bytes > 0 ? device.backend().allocate(bytes) : nullptr) {}
  /// Of a placeholder, whose memory only tells it from others.
  Allocation() : memory_(std::make_unique<hal::Memory>()) {}

  /// Throws for a placeholder.
  [[nodiscard]] DeviceState& device() const {
    if (device_ != nullptr) return *device_;
    throw Error(ErrorKind::invalid_argument,
                "a placeholder has no memory, and serves only as an argument of compile");
  }
  /// Null if there are no bytes.
  [[nodiscard]] hal::Memory* memory() const { return memory_.get(); }

  void retain() { ++handles_; }
  void release() {
    if (--handles_ == 0) delete this;
  }

 private:
  std::atomic<std::size_t> handles_ = 1;
  DeviceState* device_ = nullptr;
  std::unique_ptr<hal::Memory> memory_;
};

}  // namespace cubist::runtime

namespace cubist::detail {

struct BufferAccess {
  /// A buffer of unwritten elements.
  static AnyBuffer allocate(runtime::DeviceState& device, Type type, std::size_t count);
  static AnyBuffer over(runtime::Allocation* allocation, Type type, std::size_t count);
  /// Null for a buffer on no device.
  static const runtime::Allocation* allocation(const AnyBuffer& buffer) {
    return buffer.allocation_;
  }
  static std::size_t offset_bytes(const AnyBuffer& buffer) { return buffer.offset_bytes_; }
};

}  // namespace cubist::detail
