// The cpu device. Its work is done when a call returns.

#include <unistd.h>

#include <algorithm>

#include <llvm/Config/llvm-config.h>
#include <oneapi/tbb/info.h>

#include "compiler/llvm/cpu/compile.hpp"
#include "devices/cpu/allocator.hpp"
#include "devices/cpu/backend.hpp"
#include "devices/cpu/kernel.hpp"
#include "hal/host_copy.hpp"

namespace cubist::cpu {
namespace {

struct HostMemory : hal::Memory {
  HostMemory(std::byte* start, Bytes bytes) : owned(std::move(bytes)) {
    host = start;
    address = reinterpret_cast<std::uintptr_t>(start);
  }
  Bytes owned;  ///< Null for the user's memory.
};

/// It has no state but its threads, so one serves all streams.
class Queue : public hal::ImmediateQueue {
 public:
  explicit Queue(int threads) : team_(threads) {}

  void copy(const hal::Copy& copy) override {
    hal::copy_on_host(copy.from.host(), copy.to.host(), copy.bytes);
  }
  void clear(const hal::Clear& clear) override {
    hal::clear_on_host(clear.place.host(), clear.bytes);
  }
  void sync() override {}

 private:
  void run_cubes(const hal::Kernel& kernel, const hal::Dispatch& dispatch) override {
    launch_kernel(team_, kernel, dispatch);
  }

  base::Team team_;
};

int threads_for(const DeviceOptions& options) {
  return std::min(options.threads.value_or(base::usable_cores()), tbb::info::default_concurrency());
}

std::string describe_hardware(int threads) {
  return host_name() + ", " + std::to_string(threads) + (threads == 1 ? " thread" : " threads");
}

class CpuDevice : public hal::Device {
 public:
  explicit CpuDevice(const DeviceOptions& options)
      : Device({.queues = hal::Queues::per_thread,
                .is_immediate = true,
                .kernel_stack_bytes = kernel_stack_bytes}),
        processor_(describe_host(options)),
        properties_{.name = "cpu",
                    .description = describe_hardware(threads_for(options)),
                    .multiprocessors = threads_for(options),
                    .memory_bytes =
                        static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
                    .cubes_make_progress = true,
                    .target = processor_.target,
                    .driver = "LLVM " LLVM_VERSION_STRING},
        queue_(threads_for(options)) {}

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }
  [[nodiscard]] std::string identity() const override {
    const lowering::MachineDescription& machine = processor_.machine;
    return machine.triple + " " + machine.processor + " " + machine.features;
  }

  std::unique_ptr<hal::Memory> allocate(std::size_t bytes) override {
    Bytes owned = allocate_bytes(bytes);
    std::byte* start = owned.get();
    return std::make_unique<HostMemory>(start, std::move(owned));
  }
  std::unique_ptr<hal::Memory> adopt(void* pointer, std::size_t /*bytes*/) override {
    const std::size_t before = reinterpret_cast<std::uintptr_t>(pointer) % hal::full_alignment;
    return std::make_unique<HostMemory>(static_cast<std::byte*>(pointer) - before, nullptr);
  }
  void* pointer_to(hal::Place place) override { return place.host(); }

  [[nodiscard]] compiler::Compiler compiler() const override { return compiler_for(processor_); }
  hal::Queue& make_queue() override { return queue_; }

 private:
  std::unique_ptr<hal::Kernel> make_kernel(abi::Binary& binary) override {
    return load_kernel(binary);
  }

  Processor processor_;
  DeviceProperties properties_;
  Queue queue_;
};

}  // namespace

const hal::Backend backend{
    .name = "cpu",
    .enumerate = [] { return std::vector{describe_hardware(base::usable_cores())}; },
    .open = [](const hal::OpenRequest& request) -> std::unique_ptr<hal::Device> {
      return std::make_unique<CpuDevice>(request.options);
    },
    .numbers_its_devices = false,
    .may_be_default = [](int /*ordinal*/) { return true; },
    .runs_on_host = true};

}  // namespace cubist::cpu
