#include "devices/cpu/kernel.hpp"

#include "base/bytes.hpp"
#include "base/float_environment.hpp"
#include "base/per_thread.hpp"
#include "base/stack.hpp"
#include "compiler/llvm/cpu/codegen.hpp"
#include "compiler/llvm/cpu/passes/arrange.hpp"
#include "compiler/passes/pipeline.hpp"
#include "devices/cpu/allocator.hpp"
#include "devices/cpu/jit.hpp"
#include "devices/cpu/workers.hpp"
#include "hal/argument_words.hpp"

namespace cubist::cpu {

static void transfer(auto& bytes, Code& code) { bytes(code.object, code.scratch_bytes); }

namespace {

constexpr const char* symbol = "cubist_kernel";

struct LoadedKernel : hal::Kernel {
  explicit LoadedKernel(const Code& code)
      : object(load_object(code.object, symbol)),
        entry(reinterpret_cast<Entry*>(object.get())),
        scratch_bytes(code.scratch_bytes) {}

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

hal::Compiled compile_kernel(const Processor& processor, const trace::Record& record,
                             const Dump& dump) {
  const passes::Compilation compilation = passes::optimise(record, processor.target, dump);
  arrange(compilation.kernel(), processor);
  compilation.dump(dump, "split.mlir");
  initialise_host_target();
  Code code = generate(compilation.kernel(), processor, symbol, dump);
  return hal::compiled(std::make_unique<LoadedKernel>(code), compilation.log, base::to_bytes(code));
}

std::unique_ptr<hal::Kernel> load_kernel(std::string_view bytes) {
  return std::make_unique<LoadedKernel>(base::from_bytes<Code>(bytes));
}

void launch_kernel(const hal::Kernel& kernel, const hal::Dispatch& dispatch) {
  const auto& loaded = static_cast<const LoadedKernel&>(kernel);
  hal::ArgumentWords arguments(dispatch);
  const auto run = [&](std::uint64_t first, std::uint64_t end) {
    const base::DefaultFloatEnvironment environment;
    loaded.entry(arguments.words().data(), first, end, this_threads_scratch(loaded.scratch_bytes));
  };
  // A long kernel spills its registers to the stack, a whole plane for each value.
  constexpr std::size_t spill_bytes = std::size_t{1} << 20U;
  base::with_stack(spill_bytes, [&] { run_cubes(dispatch.cubes.volume(), loaded.cube_time, run); });
}

}  // namespace cubist::cpu
