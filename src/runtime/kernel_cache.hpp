#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "cubist/detail/arguments.hpp"
#include "hal/device.hpp"
#include "runtime/cache/stored_kernels.hpp"
#include "trace/record.hpp"

namespace cubist::runtime {

class Profiler;

/// One device's compiled kernels, by the launch's key. Thread-safe; a kernel is compiled once,
/// however many threads ask for it, and a failure is not remembered.
class KernelCache {
 public:
  KernelCache(hal::Device& backend, const DeviceOptions& options, DiskCache& disk,
              Profiler* profiler)
      : backend_(backend), options_(options), stored_(backend, disk), profiler_(profiler) {}

  /// Null unless the kernel can be launched without recording it.
  const hal::Kernel* find(std::string_view key);
  const hal::Kernel& record_and_compile(std::string_view key, const detail::KernelCall& call,
                                        trace::Signature signature);
  DeviceStatistics statistics();
  [[nodiscard]] const Digest& compiler() const { return stored_.compiler(); }

 private:
  struct Entry {
    std::mutex compiling;
    std::unique_ptr<hal::Kernel> kernel;
    std::atomic<const hal::Kernel*> ready = nullptr;
    std::unique_ptr<trace::Record> record;  ///< Kept only for a device that audits recordings.
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void account_for(const std::string& name, bool was_loaded,
                   std::chrono::steady_clock::time_point start);

  hal::Device& backend_;
  const DeviceOptions& options_;
  StoredKernels stored_;
  Profiler* profiler_;  ///< Null if there is no profile.
  std::shared_mutex mutex_;
  std::unordered_map<std::string, Entry, Hash, std::equal_to<>> entries_;
  DeviceStatistics statistics_;
};

}  // namespace cubist::runtime
