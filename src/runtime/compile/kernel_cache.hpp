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
#include <vector>

#include "base/fork.hpp"
#include "hal/device.hpp"
#include "runtime/cache/stored_kernels.hpp"
#include "runtime/compile/audit.hpp"
#include "runtime/compile/kernel_function.hpp"

namespace cubist::runtime {

/// It stays in its cache while anything else holds it, or its `kernel`.
struct CachedKernel {
  std::shared_ptr<hal::Kernel> kernel;
  std::unique_ptr<Audit> audit;  ///< Null if its code can see nothing but its arguments.
  std::uint32_t first_site = 0;
  bool prints = false;

  base::Watched<std::mutex> compiling;
  std::atomic<bool> is_ready = false;
  std::atomic<int> pending = 0;  ///< The recordings of it that are still to be compiled.
  std::atomic<std::uint64_t> last_use = 0;
};

/// One device's compiled kernels, by the launch's key. Thread-safe; a kernel is compiled once,
/// however many threads ask for it, and a failure is not remembered.
class KernelCache {
 public:
  /// Told of each kernel before its first launch, and of when the work on it began.
  using Listener = std::function<void(CachedKernel&, std::chrono::steady_clock::time_point start)>;

  KernelCache(hal::Device& backend, const DeviceOptions& options, DiskCache& disk,
              Listener on_ready)
      : backend_(backend),
        options_(options),
        stored_(backend, disk),
        on_ready_(std::move(on_ready)) {}

  /// Null unless it has been compiled.
  std::shared_ptr<CachedKernel> find(std::string_view key);
  /// Whether it has been compiled, or recorded for later.
  bool is_at_hand(std::string_view key);
  std::shared_ptr<CachedKernel> record_and_compile(std::string_view key,
                                                   const KernelFunction& function,
                                                   trace::Signature signature);
  /// Records it now, and gives the rest of the work, which any thread may do.
  std::function<void()> record_for_later(std::string_view key, const KernelFunction& function,
                                         trace::Signature signature);
  /// Empty unless the cache is full. Queued work may still use what it gives.
  std::vector<std::shared_ptr<CachedKernel>> take_oldest();

  DeviceStatistics statistics();
  [[nodiscard]] const Digest& compiler() const { return stored_.compiler(); }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  struct Recording {
    std::chrono::steady_clock::time_point start;
    trace::Record record;
    std::unique_ptr<Audit> audit;
  };

  std::shared_ptr<CachedKernel> entry_for(std::string_view key);
  Recording record(const KernelFunction& function, trace::Signature signature);
  /// Under the entry's lock.
  void compile(CachedKernel& entry, Recording& recording, const Dump& dump);
  void account_for(const std::string& name, bool was_loaded,
                   std::chrono::steady_clock::time_point start);

  hal::Device& backend_;
  const DeviceOptions& options_;
  StoredKernels stored_;
  Listener on_ready_;
  base::Watched<std::shared_mutex> mutex_;
  std::unordered_map<std::string, std::shared_ptr<CachedKernel>, Hash, std::equal_to<>> entries_;
  std::uint64_t misses_ = 0;  ///< The clock of `last_use`.
  std::size_t held_ = 0;      ///< The entries that could not go when the cache was last full.
  DeviceStatistics statistics_;
};

}  // namespace cubist::runtime
