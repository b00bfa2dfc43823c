#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "runtime/memory/held.hpp"
#include "runtime/memory/pool.hpp"
#include "runtime/streams/stream_state.hpp"

namespace cubist::runtime {

/// Moves bytes between one device and the host, at once, even on a stream that is being captured.
/// The sizes agree, and are not 0. Thread-safe.
class Transfers {
 public:
  explicit Transfers(DeviceState& device);

  /// It is done with the bytes when it returns, but the device may not have them yet.
  void write(StreamState& stream, const AnyBuffer& to, std::span<const std::byte> bytes);
  void read(StreamState& stream, const AnyBuffer& from, std::span<std::byte> bytes);

  /// Memory of the host's, which transfers need not stage.
  std::shared_ptr<std::byte> pin(std::size_t bytes);
  /// For a device that stages: starts a read into what `pin` gave.
  std::shared_ptr<hal::Event> start_read(StreamState& stream, const AnyBuffer& from,
                                         const std::shared_ptr<std::byte>& to);
  /// For pinned memory whose transfer may not be over.
  void hold(std::shared_ptr<hal::Event> event, std::shared_ptr<std::byte> memory,
            std::size_t bytes);

  void trim();
  [[nodiscard]] std::size_t pinned_bytes() const { return pinned_.usage().reserved_bytes; }

 private:
  struct Stage {
    std::shared_ptr<std::byte> bytes;
    hal::Place place;
  };
  Stage make_stage(std::size_t bytes);

  bool stages_;
  Pool pinned_;  ///< A block is freed only when the device has finished with it.
  Held in_flight_;
};

}  // namespace cubist::runtime
