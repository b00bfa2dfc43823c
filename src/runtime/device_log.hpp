#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "hal/device.hpp"
#include "hal/print_format.hpp"
#include "runtime/allocation.hpp"
#include "trace/log.hpp"

namespace cubist::runtime {

/// The host's end of one device's log; see trace/log.hpp. Thread-safe.
/// It takes no memory on the device until a kernel uses it.
class DeviceLog {
 public:
  /// The site of an `IndirectGrid` that is too large. Its fault's index and length hold four words:
  /// the cubes along each axis, and the units in one.
  static constexpr std::uint32_t grid_site = UINT32_MAX;

  explicit DeviceLog(DeviceState& device) : device_(device) {}

  /// Work that writes the log must be queued while the result lives.
  [[nodiscard]] std::unique_lock<std::mutex> expect_news();
  // These two are for the holder of that lock.
  const AnyBuffer& buffer(StreamState& stream);
  std::uint32_t first_site(const hal::Kernel& kernel);

  [[nodiscard]] bool is_among(std::span<const Access> accesses);

  /// Writes what earlier launches printed to standard output, then throws their first fault.
  /// Either happens once.
  void deliver(StreamState& stream);

 private:
  struct Site {
    const std::string& kernel;
    const trace::log::Site& source;
    hal::PrintFormat format;
  };

  [[nodiscard]] std::vector<std::uint32_t> read(StreamState& stream, std::size_t first,
                                                std::size_t count) const;
  [[nodiscard]] const Site& site(std::uint32_t number) const;
  static void clear_header(StreamState& stream, const AnyBuffer& words);
  void print(std::span<const std::uint32_t> entries) const;

  DeviceState& device_;
  std::atomic<bool> may_hold_news_ = false;
  /// Keeps launches from coming between reading the log and clearing it.
  std::mutex mutex_;
  AnyBuffer buffer_;
  std::vector<Site> sites_;
  std::unordered_map<const hal::Kernel*, std::uint32_t> first_sites_;
};

}  // namespace cubist::runtime
