#include "backends/cuda/kernel.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "backends/cuda/codegen.hpp"
#include "hal/argument_words.hpp"
#include "hal/bytes.hpp"
#include "hal/grid_parts.hpp"
#include "passes/pipeline.hpp"

namespace cubist::cuda {
namespace {

/// What a launch needs to know.
struct Shape {
  unsigned units = 0;
  unsigned shared_bytes = 0;
};

struct Stored {
  std::string image;  ///< A cubin, or PTX.
  std::string entry;
  Shape shape;
};
void transfer(auto& bytes, Stored& stored) { bytes(stored.image, stored.entry, stored.shape); }

struct LoadedKernel : hal::Kernel {
  Owned<Module, &Driver::cuModuleUnload> module;
  Function function = nullptr;
  Shape shape;
};

/// The options of the driver's compiler, and its complaints.
struct Jit {
  std::array<char, 4096> log{};
  std::array<int, 3> options{jit_error_log_buffer, jit_error_log_buffer_size,
                             jit_generate_line_info};
  std::array<void*, 3> values{log.data(), as_pointer(log.size() - 1), as_pointer(1)};

  void check(Status status, const std::string& entry) const {
    if (status != Status::success)
      driver().fail(status, "compile " + entry + " (" + log.data() + ")");
  }
};

/// The driver's linker is the one call that gives back what it has compiled. It ignores
/// `setmaxnreg`, so such a kernel stays PTX, and relies on the driver's own cache.
std::string make_image(const Connection& connection, const Code& code) {
  if (code.ptx.find("setmaxnreg") != std::string::npos) return code.ptx;
  const Driver& api = connection.api;
  const CurrentContext current = connection.enter();
  Jit jit;
  const auto check = [&](Status status) { jit.check(status, code.entry); };
  Link link = nullptr;
  check(api.cuLinkCreate(jit.options.size(), jit.options.data(), jit.values.data(), &link));
  const Owned<Link, &Driver::cuLinkDestroy> owner(link);
  check(api.cuLinkAddData(link, jit_input_ptx, code.ptx.c_str(), code.ptx.size() + 1,
                          code.entry.c_str(), 0, nullptr, nullptr));
  void* cubin = nullptr;
  std::size_t bytes = 0;
  check(api.cuLinkComplete(link, &cubin, &bytes));
  return {static_cast<const char*>(cubin), bytes};
}

std::unique_ptr<hal::Kernel> load(const Connection& connection, const Stored& stored) {
  const Driver& api = connection.api;
  const CurrentContext current = connection.enter();
  auto kernel = std::make_unique<LoadedKernel>();
  kernel->shape = stored.shape;
  Module module = nullptr;
  Jit jit;
  jit.check(api.cuModuleLoadDataEx(&module, stored.image.c_str(), jit.options.size(),
                                   jit.options.data(), jit.values.data()),
            stored.entry);
  kernel->module.reset(module);
  api.check(api.cuModuleGetFunction(&kernel->function, module, stored.entry.c_str()),
            "find " + stored.entry);
  api.check(api.cuFuncSetAttribute(kernel->function, function_max_dynamic_shared_bytes,
                                   static_cast<int>(stored.shape.shared_bytes)),
            "reserve shared memory");
  return kernel;
}

}  // namespace

hal::Compiled compile_kernel(const Connection& connection, const Processor& processor,
                             const trace::Record& record, const Dump& dump) {
  const passes::Compilation compilation = passes::optimise(record, processor.target, dump);
  const Code code = generate(compilation.kernel(), processor, dump);
  Stored stored{
      .image = make_image(connection, code),
      .entry = code.entry,
      .shape = {.units = ir::units_of(compilation.kernel()),
                .shared_bytes = static_cast<unsigned>(ir::shared_bytes_of(compilation.kernel()))}};
  return hal::compiled(load(connection, stored), compilation.log, hal::to_bytes(stored));
}

std::unique_ptr<hal::Kernel> load_kernel(const Connection& connection, std::string_view bytes) {
  return load(connection, hal::from_bytes<Stored>(bytes));
}

void launch_kernel(const Connection& connection, StreamHandle stream, const hal::Kernel& kernel,
                   const hal::Dispatch& dispatch) {
  const auto& loaded = static_cast<const LoadedKernel&>(kernel);
  const Driver& api = connection.api;
  hal::ArgumentWords arguments(dispatch);
  std::size_t size = arguments.words().size_bytes();
  std::array<void*, 5> extra{as_pointer(launch_buffer_pointer), arguments.words().data(),
                             as_pointer(launch_buffer_size), &size, nullptr};
  hal::for_each_part(dispatch.cubes, connection.max_cubes, [&](Extent first, Extent part) {
    std::ranges::copy(std::array{first.x, first.y, first.z},
                      &arguments.words()[hal::ArgumentWords::first_cube]);
    api.check(api.cuLaunchKernel(loaded.function, part.x, part.y, part.z, loaded.shape.units, 1, 1,
                                 loaded.shape.shared_bytes, stream, nullptr, extra.data()),
              "launch a kernel");
  });
}

}  // namespace cubist::cuda
