#pragma once

// What a backend implements. The runtime above it validates arguments, pools memory, orders streams
// and caches kernels.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/abi/binary.hpp"
#include "cubist/runtime/device.hpp"
#include "hal/queue.hpp"

namespace cubist {
struct VulkanHandles;
}

namespace cubist::compiler {
struct Compiler;
struct Exporter;
}  // namespace cubist::compiler

namespace cubist::hal {

class Graphics;

/// Every allocation starts at a multiple of this, and so does every part that the pool cuts from
/// one.
inline constexpr std::size_t allocation_alignment = 256;
/// The widest access that any target aligns. Adopted memory counts from a multiple of it.
inline constexpr std::size_t full_alignment = 16;

enum class Queues : std::uint8_t {
  shared,      ///< All streams have the same, which orders their work itself.
  per_thread,  ///< Work runs on the calling thread, and is done when the call returns.
  concurrent,  ///< Work on one queue waits for another only when told to.
};

struct Traits {
  Queues queues = Queues::shared;
  bool is_immediate = false;  ///< Whether its queues are `ImmediateQueue`s.
  /// Whether the pool may cut several buffers from one allocation.
  bool splits_allocations = true;
  /// Whether transfers are copies to and from `allocate_pinned`, instead of `write` and `read`.
  bool stages_transfers = false;
  /// Whether a copy may read the memory of another device of the same backend.
  bool copies_between_devices = false;
  std::size_t copy_granule = 1;
  std::size_t clear_granule = 1;
  /// If not 0, kernels run on the caller's stack, and the runtime sees that it has this much room.
  std::size_t kernel_stack_bytes = 0;
  /// False if `DeviceProperties::multiprocessors` is 1 only because the driver does not tell.
  bool counts_multiprocessors = true;
  /// Whether its driver's exit handlers crash in a child of `fork`.
  bool crashes_in_forked_exit = false;
  /// Whether the cubes of `cover` run even if the target's are smaller: see `abi::Shape::parts`.
  bool splits_cubes = false;
};

/// Any thread may call any method. Failures are thrown as `Error`, and leave the device usable
/// unless they are `ErrorKind::device_lost`.
class Device {
 public:
  explicit Device(Traits traits) : traits_(traits) {}
  virtual ~Device() = default;

  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] virtual const DeviceProperties& properties() const = 0;
  /// The hardware, its driver, and all else but the `Target` that decides a kernel's bytes.
  /// Empty if the device has nothing to store.
  [[nodiscard]] virtual std::string identity() const = 0;
  /// Whether kernels are recorded thoroughly, and again at each launch to see if they changed.
  [[nodiscard]] virtual bool audits_recordings() const { return false; }

  /// `bytes` is never 0.
  virtual std::unique_ptr<Memory> allocate(std::size_t bytes) = 0;
  /// Memory that both the host and `Queue::copy` can reach; plain memory if there is none such.
  virtual std::unique_ptr<Memory> allocate_pinned(std::size_t bytes) { return allocate(bytes); }
  /// Tells memory that is never split that a new buffer, of no more bytes, now starts in it.
  virtual void reuse(Memory& /*memory*/, std::size_t /*bytes*/) {}

  /// The user's memory, from the multiple of `full_alignment` below the pointer. Null if the device
  /// takes no pointers. Throws for one that it can tell to be bad.
  virtual std::unique_ptr<Memory> adopt(void* /*pointer*/, std::size_t /*bytes*/) {
    return nullptr;
  }
  /// For the user, who may write through it. Null if the device gives none.
  virtual void* pointer_to(Place /*place*/) { return nullptr; }

  /// Null unless the device is the application's.
  virtual Graphics* graphics() { return nullptr; }

  /// The one whose binaries it loads.
  [[nodiscard]] virtual compiler::Compiler compiler() const = 0;
  /// Leaves `binary` in the form that loads fastest next time, with as much of the driver's work as
  /// can be kept.
  std::unique_ptr<Kernel> load(abi::Binary& binary) {
    std::unique_ptr<Kernel> kernel = make_kernel(binary);
    kernel->name = binary.name;
    kernel->log = binary.log;
    return kernel;
  }

  /// For a new stream. It is called by one thread at a time.
  virtual Queue& make_queue() = 0;
  virtual std::unique_ptr<Graph> make_graph(std::vector<Command> commands) {
    auto graph = std::make_unique<Graph>();
    graph->commands = std::move(commands);
    return graph;
  }

 private:
  virtual std::unique_ptr<Kernel> make_kernel(abi::Binary& binary) = 0;

  Traits traits_;
};

struct OpenRequest {
  int ordinal;
  /// All are set but the plane size and the memory cap.
  const DeviceOptions& options;
  /// What `measure` gave for this driver and target, in this process or, through the disk cache, in
  /// an earlier one. An empty result means that no kernel ran, and is not kept.
  std::function<std::string(std::string_view what, const std::string& identity,
                            const Target& target, const std::function<std::string()>& measure)>
      measure_once;
  const VulkanHandles* adopted = nullptr;  ///< For `vulkan`, in place of the ordinal.
};

struct Backend {
  std::string_view name;
  /// The descriptions of its devices. Throws `ErrorKind::unavailable` if there is none.
  std::vector<std::string> (*enumerate)();
  std::unique_ptr<Device> (*open)(const OpenRequest& request);
  bool numbers_its_devices;
  /// Whether `Device::open()` may choose that device. Null if it may choose none.
  bool (*may_be_default)(int ordinal);
  /// Null if it has no code for `compile` to give. The registry sets it.
  const compiler::Exporter* exporter = nullptr;
  /// Whether it needs no driver, and so can be opened after a fork and during the exit.
  bool runs_on_host = false;
  /// The `DLDeviceType` of the memory behind its pointers: `kDLCPU` unless it says otherwise.
  int dlpack_device_type = 1;
  /// Whether a device opens only once it has passed the quick part of `cubist selftest`.
  bool needs_self_test = false;
};

/// All backends in this build, best first. Defined in src/devices/registry.cpp.
std::span<const Backend> backends();

}  // namespace cubist::hal
