#pragma once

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
class Launch;
}

/// What happens when an index is out of range.
enum class Checks {
  silent,  ///< A read gives 0 and a write is dropped.
  report,  ///< The same, and the next read or sync throws, naming the line.
};

/// What Cubist writes to standard error.
enum class LogLevel { off, warning, info };

/// The instructions that the `cpu` device may use.
enum class InstructionSet {
  native,  ///< All that the processor has.
  avx2,    ///< Those of an x86 processor without AVX-512.
};

/// An option that is not set comes from the environment variable named beside it.
struct DeviceOptions {
  std::optional<Checks> checks{};            ///< `CUBIST_CHECKS`; `silent` by default.
  std::optional<LogLevel> log{};             ///< `CUBIST_LOG`; `warning` by default.
  std::optional<std::string> dump_folder{};  ///< `CUBIST_DUMP`: each kernel's IR and code go here.
  /// `CUBIST_PLANE_SIZE`: 4, 8, 16, 32 or 64, for `check` and `cpu`. A GPU's is fixed.
  std::optional<int> plane_size{};
  /// `CUBIST_DUMP_TARGET`: one of `target_names()`, for which each kernel is dumped as well.
  std::optional<std::string> dump_target{};
  /// `CUBIST_INSTRUCTION_SET`; `native` by default.
  std::optional<InstructionSet> instruction_set{};

  friend bool operator==(const DeviceOptions&, const DeviceOptions&) = default;
};

struct DeviceProperties {
  std::string name;         ///< What `Device::open` takes: `cpu`, `cuda:0`.
  std::string description;  ///< The hardware's own name.
  bool is_gpu = false;
  int multiprocessors = 0;  ///< Or the CPU's threads.
  std::size_t memory_bytes = 0;
  /// Whether a cube that has started goes on running, so that another may wait for it.
  bool cubes_make_progress = false;
  Target target;
  std::size_t max_buffer_bytes = SIZE_MAX;  ///< A driver may allow less than its memory.
};

/// Totals since the device was opened.
struct DeviceStatistics {
  std::size_t kernels_compiled = 0;
  double compile_seconds = 0;
};

/// A handle to a processor and its memory. Work on one device happens in the order it was given.
/// All calls are thread-safe.
class CUBIST_API Device {
 public:
  /// The device that `CUBIST_DEVICE` names; else a GPU if there is one; else `cpu`.
  static Device open();
  /// `cpu`, `check`, `cuda`, `vulkan`, `webgpu`, or one of several such as `cuda:1`; an empty name
  /// is the default. The same name and options give the same device, which stays open until the
  /// process ends.
  static Device open(std::string_view name, const DeviceOptions& options = {});

  [[nodiscard]] const DeviceProperties& properties() const;
  [[nodiscard]] DeviceStatistics statistics() const;
  /// Waits for all earlier work.
  void sync() const;
  /// Calls `queue_work` and waits. Gives the seconds from the end of all earlier work to the end of
  /// that, by the device's own clock where Cubist can read one, and else by the host's.
  template <class Function>
  [[nodiscard]] double time(const Function& queue_work) const {
    return time([](const void* function) { (*static_cast<const Function*>(function))(); },
                &queue_work);
  }

  /// A buffer whose elements are unwritten.
  [[nodiscard]] AnyBuffer empty(Type type, std::size_t count) const;
  template <HostElement T>
  [[nodiscard]] Buffer<T> empty(std::size_t count) const {
    return empty(type_of<T>, count).template as<T>();
  }

  [[nodiscard]] AnyBuffer zeros(Type type, std::size_t count) const;
  template <HostElement T>
  [[nodiscard]] Buffer<T> zeros(std::size_t count) const {
    return zeros(type_of<T>, count).template as<T>();
  }

  /// A buffer with a copy of the elements of any range.
  template <class Range, HostElement T = detail::RangeElement<Range>>
  [[nodiscard]] Buffer<T> upload(Range&& elements) const {
    return detail::with_span<T>(elements, [&](auto span) {
      const AnyBuffer buffer = empty(type_of<T>, span.size());
      buffer.write_bytes(std::as_bytes(span));
      return buffer.as<T>();
    });
  }
  template <HostElement T>
  [[nodiscard]] Buffer<T> upload(std::initializer_list<T> elements) const {
    return upload(std::span(elements.begin(), elements.size()));
  }

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend detail::Launch;
  explicit Device(runtime::DeviceState& state) : state_(&state) {}

  double time(void (*call)(const void*), const void* function) const;

  runtime::DeviceState* state_;
};

/// A device that Cubist knows of, present or not.
struct DeviceInfo {
  std::string name;         ///< What `Device::open` takes.
  std::string description;  ///< The hardware's name, or why the device is absent.
  bool available = false;
};

/// All devices, best first. A backend with no device is listed once, with the reason.
CUBIST_API std::vector<DeviceInfo> devices();

}  // namespace cubist
