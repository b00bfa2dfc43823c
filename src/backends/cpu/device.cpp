// The cpu device. Its work is done when a call returns.

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "backends/cpu/backend.hpp"
#include "backends/cpu/codegen.hpp"
#include "backends/cpu/jit.hpp"
#include "backends/cpu/split_at_barriers.hpp"
#include "cubist/error.hpp"
#include "hal/argument_words.hpp"
#include "hal/float_environment.hpp"
#include "hal/per_thread.hpp"
#include "passes/pipeline.hpp"

namespace cubist::cpu {
namespace {

struct Free {
  void operator()(std::byte* bytes) const { std::free(bytes); }
};
using Bytes = std::unique_ptr<std::byte, Free>;

/// Null if there is no room.
Bytes allocate_bytes(std::size_t count) {
  constexpr std::size_t huge_page = 2 << 20;
  const std::size_t alignment = count >= 2 * huge_page ? huge_page : hal::allocation_alignment;
  count = llvm::alignTo(count, alignment);
  Bytes bytes(static_cast<std::byte*>(std::aligned_alloc(alignment, count)));
  // Only advice: streaming through small pages spends much of its time on the TLB.
  if (bytes != nullptr && alignment == huge_page) madvise(bytes.get(), count, MADV_HUGEPAGE);
  return bytes;
}

[[noreturn]] void throw_out_of_memory(std::size_t bytes) {
  throw Error(ErrorKind::out_of_memory,
              "out of memory: cpu cannot allocate " + std::to_string(bytes) + " bytes");
}

class HostMemory : public hal::AddressedMemory {
 public:
  explicit HostMemory(Bytes bytes)
      : AddressedMemory(reinterpret_cast<std::uintptr_t>(bytes.get())), bytes_(std::move(bytes)) {}
  static std::byte* of(hal::Memory& memory) {
    return static_cast<HostMemory&>(memory).bytes_.get();
  }

 private:
  Bytes bytes_;
};

struct LoadedKernel : hal::Kernel {
  Entry* entry = nullptr;
  std::size_t scratch_bytes = 0;
};

struct Scratch {
  Bytes bytes;
  std::size_t size = 0;
};

void* this_threads_scratch(std::size_t needed) {
  auto& [scratch, size] = hal::per_thread<Scratch>();
  if (needed > size) {
    Bytes larger = allocate_bytes(needed);
    if (larger == nullptr) throw_out_of_memory(needed);
    scratch = std::move(larger);
    size = needed;
  }
  return scratch.get();
}

std::string describe_hardware() {
  return describe_host({}).target.architecture + ", " +
         std::to_string(tbb::info::default_concurrency()) + " threads";
}

class CpuDevice : public hal::Device {
 public:
  explicit CpuDevice(const DeviceOptions& options)
      : processor_(describe_host(options)),
        properties_{.name = "cpu",
                    .description = describe_hardware(),
                    .multiprocessors = tbb::info::default_concurrency(),
                    .memory_bytes =
                        static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
                    .cubes_make_progress = true,
                    .target = processor_.target} {
    initialise_host_target();
  }

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }

  std::unique_ptr<hal::Memory> allocate(std::size_t bytes) override {
    Bytes memory = allocate_bytes(bytes);
    if (memory == nullptr) throw_out_of_memory(bytes);
    return std::make_unique<HostMemory>(std::move(memory));
  }
  void fill_with_zeros(hal::Memory& memory, std::size_t bytes) override {
    std::memset(HostMemory::of(memory), 0, bytes);
  }
  void write(hal::Memory& memory, std::size_t offset, std::span<const std::byte> bytes) override {
    std::memcpy(HostMemory::of(memory) + offset, bytes.data(), bytes.size());
  }
  void read(hal::Memory& memory, std::size_t offset, std::span<std::byte> bytes) override {
    std::memcpy(bytes.data(), HostMemory::of(memory) + offset, bytes.size());
  }

  std::unique_ptr<hal::Kernel> compile(const trace::Record& record, const Dump& dump) override {
    const passes::Compilation compilation = passes::optimise(record, processor_.target, dump);
    split_at_barriers(compilation.kernel());
    compilation.dump(dump, "split.mlir");

    static std::atomic<std::uint64_t> kernels = 0;
    const std::string symbol = "cubist_kernel_" + std::to_string(++kernels);
    const Code code = generate(compilation.kernel(), processor_, symbol, dump);
    auto kernel = std::make_unique<LoadedKernel>();
    kernel->log = compilation.log;
    kernel->entry = reinterpret_cast<Entry*>(load_object(code.object, symbol));
    kernel->scratch_bytes = code.scratch_bytes;
    return kernel;
  }

  void launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) override {
    const auto& loaded = static_cast<const LoadedKernel&>(kernel);
    hal::ArgumentWords arguments(dispatch);
    using Cubes = tbb::blocked_range<std::uint64_t>;
    const auto run = [&](const Cubes& cubes) {
      const hal::DefaultFloatEnvironment environment;
      loaded.entry(arguments.words().data(), cubes.begin(), cubes.end(),
                   this_threads_scratch(loaded.scratch_bytes));
    };
    const Cubes all(0, dispatch.cubes.volume());
    if (all.size() == 1) return run(all);
    // While it waits, this thread must not pick up a task of the user's that launches again.
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(all, run); });
  }

  void sync() override {}

 private:
  Processor processor_;
  DeviceProperties properties_;
};

}  // namespace

const hal::Backend backend{
    .name = "cpu",
    .enumerate = [] { return std::vector{describe_hardware()}; },
    .open = [](int /*ordinal*/, const DeviceOptions& options) -> std::unique_ptr<hal::Device> {
      return std::make_unique<CpuDevice>(options);
    },
    .numbers_its_devices = false,
    .may_be_default = [](int /*ordinal*/) { return true; }};

}  // namespace cubist::cpu
