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
#include "trace/log.hpp"

namespace cubist::runtime {

/// The host's end of one device's log; see trace/log.hpp. Thread-safe.
/// It takes no memory on the device until a kernel uses it.
class DeviceLog {
 public:
  DeviceLog(hal::Device& backend, const DeviceOptions& options)
      : backend_(backend), options_(options) {}

  /// Launches a kernel that has sites, after appending the hidden arguments.
  void launch(const hal::Kernel& kernel, Extent cubes, std::vector<hal::Binding>& buffers,
              std::vector<std::uint64_t>& scalars);

  /// Writes what earlier launches printed to standard output, then throws their first fault.
  /// Either happens once.
  void deliver();

 private:
  struct Site {
    const std::string& kernel;
    const trace::log::Site& source;
    hal::PrintFormat format;
  };

  [[nodiscard]] std::vector<std::uint32_t> read(std::size_t first, std::size_t count) const;
  [[nodiscard]] const Site& site(std::uint32_t number) const;
  void print(std::span<const std::uint32_t> entries) const;

  hal::Device& backend_;
  const DeviceOptions& options_;
  std::atomic<bool> may_hold_news_ = false;
  /// Keeps launches from coming between reading the log and clearing it.
  std::mutex mutex_;
  std::unique_ptr<hal::Memory> memory_;
  std::vector<Site> sites_;
  std::unordered_map<const hal::Kernel*, std::uint32_t> first_sites_;
};

}  // namespace cubist::runtime
