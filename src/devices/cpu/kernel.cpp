#include "devices/cpu/kernel.hpp"

#include "base/float_environment.hpp"
#include "base/per_thread.hpp"
#include "compiler/llvm/cpu/compile.hpp"
#include "devices/cpu/allocator.hpp"
#include "devices/cpu/jit.hpp"
#include "devices/cpu/stopping.hpp"
#include "devices/cpu/workers.hpp"
#include "hal/arguments.hpp"

namespace cubist::cpu {
namespace {

struct LoadedKernel : hal::Kernel {
  explicit LoadedKernel(const abi::Binary& binary)
      : object(load_object(binary.code, binary.entry)),
        entry(reinterpret_cast<Entry*>(object.get())),
        scratch_bytes(binary.shape.scratch_bytes) {}

  std::shared_ptr<void> object;
  Entry* entry;
  std::size_t scratch_bytes;
  mutable CubeTime cube_time;
};

struct Scratch {
  Bytes bytes;
  std::size_t size = 0;
};

void* this_threads_scratch(std::size_t needed) {
  auto& [scratch, size] = base::per_thread<Scratch>();
  if (needed > size) {
    scratch = allocate_bytes(needed);
    size = needed;
  }
  return scratch.get();
}

}  // namespace

std::unique_ptr<hal::Kernel> load_kernel(const abi::Binary& binary) {
  return std::make_unique<LoadedKernel>(binary);
}

void launch_kernel(base::Team& team, const hal::Kernel& kernel, const hal::Dispatch& dispatch) {
  const auto& loaded = static_cast<const LoadedKernel&>(kernel);
  hal::ArgumentWords arguments(dispatch);
  const bool is_stoppable = are_launches_stoppable();
  const auto run = [&](std::uint64_t first, std::uint64_t end) {
    const base::DefaultFloatEnvironment environment;
    void* scratch = this_threads_scratch(loaded.scratch_bytes);
    const auto cubes = [&] { loaded.entry(arguments.words().data(), first, end, scratch); };
    if (!is_stoppable) return cubes();
    run_until_stopped([](const void* code) { (*static_cast<decltype(&cubes)>(code))(); }, &cubes);
  };
  run_cubes(team, dispatch.cubes.volume(), loaded.cube_time, run);
  if (is_stoppable) throw_if_stopped();
}

}  // namespace cubist::cpu
