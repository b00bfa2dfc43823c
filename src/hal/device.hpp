#pragma once

// What a backend implements. The runtime above it validates arguments and caches kernels.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cubist/runtime/device.hpp"
#include "cubist/runtime/grid.hpp"
#include "trace/dump.hpp"
#include "trace/log.hpp"
#include "trace/record.hpp"

namespace cubist::hal {

/// Every allocation starts at a multiple of this.
inline constexpr std::size_t allocation_alignment = 64;

/// One allocation. It may be destroyed while queued work uses it; the backend then waits or defers.
class Memory {
 public:
  virtual ~Memory() = default;
};

/// A compiled kernel. It lives as long as its device.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// From `passes::optimise`. If it has sites, each dispatch ends in the log's hidden arguments.
  trace::log::Sites log;
};

struct Binding {
  Memory* memory;  ///< Null for an empty buffer.
  std::size_t offset_bytes;
  std::size_t length;  ///< In elements of the parameter's type.
};

/// One launch. No axis of `cubes` is 0; the spans follow the record's signature.
struct Dispatch {
  Extent cubes;
  std::span<const Binding> buffers;
  std::span<const std::uint64_t> scalars;
};

/// Any thread may call any method. Work takes effect in the order of the calls.
/// Failures are thrown as `Error`, and leave the device usable if its driver does.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual const DeviceProperties& properties() const = 0;
  /// Whether kernels are recorded thoroughly, and again at each launch to see if they changed.
  [[nodiscard]] virtual bool audits_recordings() const { return false; }
  /// Whether buffers in one allocation count as overlapping, even where they are disjoint.
  [[nodiscard]] virtual bool binds_whole_allocations() const { return false; }

  /// `bytes` is never 0.
  virtual std::unique_ptr<Memory> allocate(std::size_t bytes) = 0;
  virtual void fill_with_zeros(Memory& memory, std::size_t bytes) = 0;
  /// These two have finished with the host's memory when they return.
  virtual void write(Memory& memory, std::size_t offset, std::span<const std::byte> bytes) = 0;
  virtual void read(Memory& memory, std::size_t offset, std::span<std::byte> bytes) = 0;

  virtual std::unique_ptr<Kernel> compile(const trace::Record& record, const Dump& dump) = 0;
  /// Allocates nothing on the heap in the usual case.
  virtual void launch(const Kernel& kernel, const Dispatch& dispatch) = 0;
  virtual void sync() = 0;
  /// As `cubist::Device::time`.
  virtual double time(const std::function<void()>& queue_work) {
    sync();
    const auto start = std::chrono::steady_clock::now();
    queue_work();
    sync();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
};

struct Exporter;

struct Backend {
  std::string_view name;
  /// The descriptions of its devices. Throws `ErrorKind::unavailable` if there is none.
  std::vector<std::string> (*enumerate)();
  /// All options but the plane size are set.
  std::unique_ptr<Device> (*open)(int ordinal, const DeviceOptions& options);
  bool numbers_its_devices;
  /// Whether `Device::open()` may choose that device. Null if it may choose none.
  bool (*may_be_default)(int ordinal);
  /// Null if it has no code for `compile` to give.
  const Exporter* exporter = nullptr;
};

/// All backends in this build, best first. Defined in src/backends/registry.cpp.
std::span<const Backend> backends();

}  // namespace cubist::hal
