#include "backends/cpu/kernel.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "backends/cpu/allocator.hpp"
#include "backends/cpu/codegen.hpp"
#include "backends/cpu/jit.hpp"
#include "backends/cpu/split_at_barriers.hpp"
#include "hal/argument_words.hpp"
#include "hal/bytes.hpp"
#include "hal/float_environment.hpp"
#include "hal/per_thread.hpp"
#include "passes/pipeline.hpp"

namespace cubist::cpu {

static void transfer(auto& bytes, Code& code) { bytes(code.object, code.scratch_bytes); }

namespace {

constexpr const char* symbol = "cubist_kernel";

struct LoadedKernel : hal::Kernel {
  explicit LoadedKernel(const Code& code)
      : entry(reinterpret_cast<Entry*>(load_object(code.object, symbol))),
        scratch_bytes(code.scratch_bytes) {}

  Entry* entry;
  std::size_t scratch_bytes;
};

struct Scratch {
  Bytes bytes;
  std::size_t size = 0;
};

void* this_threads_scratch(std::size_t needed) {
  auto& [scratch, size] = hal::per_thread<Scratch>();
  if (needed > size) {
    scratch = allocate_bytes(needed);
    size = needed;
  }
  return scratch.get();
}

}  // namespace

hal::Compiled compile_kernel(const Processor& processor, const trace::Record& record,
                             const Dump& dump) {
  const passes::Compilation compilation = passes::optimise(record, processor.target, dump);
  split_at_barriers(compilation.kernel());
  compilation.dump(dump, "split.mlir");
  initialise_host_target();
  Code code = generate(compilation.kernel(), processor, symbol, dump);
  return hal::compiled(std::make_unique<LoadedKernel>(code), compilation.log, hal::to_bytes(code));
}

std::unique_ptr<hal::Kernel> load_kernel(std::string_view bytes) {
  return std::make_unique<LoadedKernel>(hal::from_bytes<Code>(bytes));
}

void launch_kernel(const hal::Kernel& kernel, const hal::Dispatch& dispatch) {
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

}  // namespace cubist::cpu
