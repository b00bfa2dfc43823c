#pragma once

/// @file
/// Opening a device, and what it tells of itself.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cubist/export.hpp"
#include "cubist/runtime/buffer.hpp"
#include "cubist/target.hpp"

namespace cubist {
namespace runtime {
class DeviceState;
}
namespace detail {
struct RuntimeAccess;
}

/// What happens when an index is out of range, unless the launch is unchecked.
enum class Checks {
  silent,  ///< A read gives 0 and a write is dropped.
  report,  ///< The same, and the next read or sync throws, naming the line.
};

/// What Cubist writes to standard error.
enum class LogLevel {
  off,      ///< No log.
  warning,  ///< What a user should look into.
  info      ///< Also what the runtime is doing, such as compiling.
};

/// The instructions that the `cpu` device may use.
enum class InstructionSet {
  native,  ///< All that the processor has.
  avx2,    ///< Those of an x86 processor without AVX-512.
  avx512,  ///< All but AMX, on an x86 processor with AVX-512.
  sse4,    ///< Those of an x86 processor without AVX and FMA, such as an Atom.
};

/// For `Device::open`. An option that is not set comes from the environment variable named beside
/// it.
struct DeviceOptions {
  std::optional<Checks> checks{};            ///< `CUBIST_CHECKS`; `silent` by default.
  std::optional<LogLevel> log{};             ///< `CUBIST_LOG`; `warning` by default.
  std::optional<std::string> dump_folder{};  ///< `CUBIST_DUMP`: each kernel's IR and code go here.
  /// `CUBIST_PLANE_SIZE`: 4, 8, 16, 32 or 64, for `check` and `cpu`. `vulkan` takes it if the
  /// GPU offers that size.
  std::optional<int> plane_size{};
  /// `CUBIST_DUMP_TARGET`: some of `target_names()`, as `a,b`, to dump each kernel for as well.
  std::optional<std::string> dump_target{};
  /// `CUBIST_INSTRUCTION_SET`; `native` by default.
  std::optional<InstructionSet> instruction_set{};
  /// `CUBIST_MEMORY_CAP`: the most bytes that the pool takes from the driver. No cap by default.
  std::optional<std::size_t> memory_cap_bytes{};
  /// `CUBIST_CACHE`: where compiled kernels and tuning results are kept, or `off`.
  std::optional<std::string> cache_folder{};
  std::optional<std::size_t> cache_limit_bytes{};  ///< `CUBIST_CACHE_LIMIT`; 1 GiB by default.
  /// `CUBIST_TUNE`: whether a `Tuner` measures. By default it does, except on emulated devices.
  std::optional<bool> tune{};
  std::optional<std::string> profile_file{};  ///< `CUBIST_PROFILE`: a trace is written here.
  /// `CUBIST_THREADS`: the most threads that run `cpu`'s kernels. By default, one for each core
  /// that the process may use, within its container's CPU quota.
  std::optional<int> threads{};

  friend bool operator==(const DeviceOptions&, const DeviceOptions&) = default;
};

/// What a device is, like `cudaDeviceProp`. It does not change while the device is open.
struct DeviceProperties {
  std::string name;         ///< What `Device::open` takes: `cpu`, `cuda:0`.
  std::string description;  ///< The hardware's own name.
  bool is_gpu = false;      ///< Whether the hardware is a GPU.
  /// The number of SMs, or of the CPU's threads. 1 for a GPU whose driver does not tell.
  int multiprocessors = 0;
  std::size_t memory_bytes = 0;  ///< The size of its memory.
  /// The forward-progress guarantee: a cube that has started goes on running, so that another may
  /// spin on it, as in a decoupled look-back.
  bool cubes_make_progress = false;
  Target target;  ///< Its features and limits, which kernels are compiled for.
  /// The largest buffer. A driver may allow less than its memory.
  std::size_t max_buffer_bytes = SIZE_MAX;
  std::string driver{};  ///< The software that compiles its kernels, with the version.
};

/// Totals since the device was opened.
struct DeviceStatistics {
  std::size_t kernels_compiled = 0;  ///< Misses of both the memory and the disk cache.
  double compile_seconds = 0;        ///< The host's time for them.
  std::size_t kernels_loaded = 0;    ///< From the disk cache; these are not counted as compiled.
  double load_seconds = 0;           ///< The host's time for those.
};

/// The state of a device's memory pool. The peaks are since the device was opened or last trimmed.
struct MemoryUsage {
  std::size_t live_bytes = 0;       ///< In buffers that the program holds.
  std::size_t peak_live_bytes = 0;  ///< The most that `live_bytes` has been.
  std::size_t reserved_bytes = 0;   ///< Taken from the driver: the live bytes, and those for reuse.
  std::size_t peak_reserved_bytes = 0;  ///< The most that `reserved_bytes` has been.
  std::size_t pinned_bytes = 0;         ///< Of the host's memory, reserved for transfers.
  std::size_t live_buffers = 0;         ///< The allocations that the program holds.
  std::size_t driver_allocations = 0;   ///< Since the device was opened.
};

/// A handle to a processor and its memory. Unlike CUDA, Cubist has no current device. Work that is
/// given to this goes on the calling thread's default `Stream`. All calls are thread-safe.
class CUBIST_API Device {
 public:
  /// The device that `CUBIST_DEVICE` names; else a GPU if there is one; else `cpu`.
  static Device open();
  /// `cpu`, `check`, `cuda`, `hip`, `vulkan`, `webgpu`, or one of several such as `cuda:1`; an
  /// empty name is the default. The same name and options give the same device, which stays open
  /// until the process ends. Throws `ErrorKind::unavailable` if it is absent.
  static Device open(std::string_view name, const DeviceOptions& options = {});

  /// Its name, size and limits, as from `cudaGetDeviceProperties`.
  [[nodiscard]] const DeviceProperties& properties() const;
  /// How much has been compiled, and loaded from the disk cache.
  [[nodiscard]] DeviceStatistics statistics() const;
  /// The pool's live and reserved bytes.
  [[nodiscard]] MemoryUsage memory_usage() const;
  /// Waits for all earlier work, and gives the pool's unused memory back to the driver.
  void trim() const;
  /// `cudaDeviceSynchronize`: waits for all earlier work, on every stream. Throws
  /// `ErrorKind::check_failed` if an assertion or a check in it failed.
  void sync() const;
  /// `Stream::time` on the default stream.
  template <class Function>
  [[nodiscard]] double time(const Function& queue_work) const {
    return time([](const void* function) { (*static_cast<const Function*>(function))(); },
                &queue_work);
  }

  /// A buffer of `count` uninitialised elements, from the pool. Throws `ErrorKind::out_of_memory`
  /// if there is no room.
  [[nodiscard]] AnyBuffer empty(Type type, std::size_t count) const;
  template <Storable T>
  [[nodiscard]] Buffer<T> empty(std::size_t count) const {
    return empty(detail::storage_type<T>(), detail::storage_count<T>(count)).template as<T>();
  }

  /// A buffer whose bytes are all 0.
  [[nodiscard]] AnyBuffer zeros(Type type, std::size_t count) const;
  template <Storable T>
  [[nodiscard]] Buffer<T> zeros(std::size_t count) const {
    return zeros(detail::storage_type<T>(), detail::storage_count<T>(count)).template as<T>();
  }

  /// A buffer with a copy of the elements of any range.
  template <class Range, Storable T = detail::RangeElement<Range>>
  [[nodiscard]] Buffer<T> upload(Range&& elements) const {
    return detail::with_span<T>(elements, [&](auto span) {
      const AnyBuffer buffer =
          empty(detail::storage_type<T>(), detail::storage_count<T>(span.size()));
      buffer.write_bytes(std::as_bytes(span));
      return buffer.as<T>();
    });
  }
  template <Storable T>
  [[nodiscard]] Buffer<T> upload(std::initializer_list<T> elements) const {
    return upload(std::span(elements.begin(), elements.size()));
  }

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend detail::RuntimeAccess;
  explicit Device(runtime::DeviceState& state) : state_(&state) {}

  double time(void (*call)(const void*), const void* function) const;

  runtime::DeviceState* state_;
};

/// A device that Cubist knows of, present or not.
struct DeviceInfo {
  std::string name;         ///< What `Device::open` takes.
  std::string description;  ///< The hardware's name, or why the device is absent.
  bool available = false;   ///< Whether it can be opened.
};

/// All devices, best first. A backend with no device is listed once, with the reason.
CUBIST_API std::vector<DeviceInfo> devices();

}  // namespace cubist
