#include "devices/cuda/kernel.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <llvm/ADT/StringExtras.h>

#include "base/bytes.hpp"
#include "compiler/ir/location.hpp"
#include "compiler/llvm/nvptx/async.hpp"
#include "compiler/llvm/nvptx/codegen.hpp"
#include "compiler/passes/pipeline.hpp"
#include "devices/cuda/tensor_maps.hpp"
#include "hal/argument_words.hpp"
#include "hal/box_tensor.hpp"
#include "hal/grid_parts.hpp"

namespace cubist::cuda {
namespace {

/// What a launch needs to know.
struct Shape {
  unsigned units = 0;
  unsigned shared_bytes = 0;
  unsigned cluster_size = 1;
  unsigned starts_early = 0;
};

struct Stored {
  std::string image;  ///< A cubin, or PTX.
  std::string entry;
  Shape shape;
  std::vector<trace::BoxTensor> box_tensors;
};
void transfer(auto& bytes, Stored& stored) {
  bytes(stored.image, stored.entry, stored.shape, stored.box_tensors);
}

struct LoadedKernel : hal::Kernel {
  explicit LoadedKernel(const Connection& owner) : connection(owner) {}
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;
  ~LoadedKernel() override {
    try {
      const CurrentContext current = connection.enter();
      module.reset();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the device's next call reports it
    }
  }

  const Connection& connection;
  Owned<Module, &Driver::cuModuleUnload> module;
  Function function = nullptr;
  Shape shape;
  std::vector<trace::BoxTensor> box_tensors;
};

/// The options of the driver's compiler, and its complaints.
struct Jit {
  std::string inline_lines{};  ///< Those of the user's own PTX.
  std::array<char, 4096> log{};
  std::array<int, 3> options{jit_error_log_buffer, jit_error_log_buffer_size,
                             jit_generate_line_info};
  std::array<void*, 3> values{log.data(), as_pointer(log.size() - 1), as_pointer(1)};

  void check(Status status, const std::string& entry) const {
    if (status == Status::invalid_ptx && !inline_lines.empty()) {
      throw Error(ErrorKind::invalid_kernel,
                  inline_lines + ": the driver refuses the inline PTX: " + log.data());
    }
    if (status != Status::success)
      driver().fail(status, "compile " + entry + " (" + log.data() + ")");
  }
};

/// The linker's code may be called by other code. So it ignores `setmaxnreg`, and saves registers
/// round the rare path of an exact division or root, which cost a softmax 8%. Such kernels stay
/// PTX, and rely on the driver's own cache.
bool linker_would_slow(const std::string& ptx) {
  constexpr std::array slowed{"setmaxnreg", "wgmma",   "div.rn",  "sqrt.rn", "rcp.rn",
                              "div.s64",    "div.u64", "rem.s64", "rem.u64", "call.uni"};
  return llvm::any_of(slowed,
                      [&](const char* name) { return llvm::StringRef(ptx).contains(name); });
}

/// The driver's linker is the one call that gives back what it has compiled.
std::string make_cubin(const Connection& connection, const Code& code, Jit& jit) {
  const Driver& api = connection.api;
  const CurrentContext current = connection.enter();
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

std::unique_ptr<hal::Kernel> load(const Connection& connection, const Stored& stored, Jit& jit) {
  const Driver& api = connection.api;
  const CurrentContext current = connection.enter();
  auto kernel = std::make_unique<LoadedKernel>(connection);
  kernel->shape = stored.shape;
  kernel->box_tensors = stored.box_tensors;
  Module module = nullptr;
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

std::string lines_of_inline_ptx(ir::Kernel kernel) {
  std::set<std::string> lines;
  kernel.walk([&](ir::InlinePtxOp ptx) { lines.insert(ir::line_of(ptx.getLoc())); });
  return llvm::join(lines, ", ");
}

/// Either `parameters` or `extra` has the words.
void launch_parts(const Connection& connection, StreamHandle stream, const LoadedKernel& kernel,
                  Extent cubes, std::span<std::uint64_t> words, void** parameters, void** extra) {
  const Driver& api = connection.api;
  Extent most = connection.max_cubes;
  if (cubes.x > most.x) most.x -= most.x % kernel.shape.cluster_size;
  hal::for_each_part(cubes, most, [&](Extent first, Extent part) {
    std::ranges::copy(std::array{first.x, first.y, first.z},
                      &words[hal::ArgumentWords::first_cube]);
    const Shape& shape = kernel.shape;
    const std::array grid{static_cast<unsigned>(part.x), static_cast<unsigned>(part.y),
                          static_cast<unsigned>(part.z)};
    if (shape.starts_early != 0 && api.cuLaunchKernelEx != nullptr) {
      const LaunchAttribute early{launch_starts_early, {1}};
      const LaunchConfig config{grid, {shape.units, 1, 1}, shape.shared_bytes, stream, &early, 1};
      api.check(api.cuLaunchKernelEx(&config, kernel.function, parameters, extra),
                "launch a kernel");
      return;
    }
    api.check(api.cuLaunchKernel(kernel.function, grid[0], grid[1], grid[2], shape.units, 1, 1,
                                 shape.shared_bytes, stream, parameters, extra),
              "launch a kernel");
  });
}

}  // namespace

hal::Compiled compile_kernel(const Connection& connection, const Processor& processor,
                             const trace::Record& record, const Dump& dump) {
  const passes::Compilation compilation = passes::optimise(record, processor.target, dump);
  const ir::Kernel kernel = compilation.kernel();
  const Code code = generate(kernel, processor, dump);
  Jit jit{lines_of_inline_ptx(kernel)};
  Stored stored{.image = linker_would_slow(code.ptx) ? code.ptx : make_cubin(connection, code, jit),
                .entry = code.entry,
                .shape = {.units = ir::units_of(kernel),
                          .shared_bytes = static_cast<unsigned>(ir::shared_bytes_of(kernel)),
                          .cluster_size = ir::cluster_size_of(kernel),
                          .starts_early = starts_early(kernel) ? 1U : 0U},
                .box_tensors = code.box_tensors};
  return hal::compiled(load(connection, stored, jit), compilation.log, base::to_bytes(stored));
}

std::unique_ptr<hal::Kernel> load_kernel(const Connection& connection, std::string_view bytes) {
  Jit jit;
  return load(connection, base::from_bytes<Stored>(bytes), jit);
}

void launch_kernel(const Connection& connection, StreamHandle stream, const hal::Kernel& kernel,
                   const hal::Dispatch& dispatch) {
  const auto& loaded = static_cast<const LoadedKernel&>(kernel);
  if (loaded.shape.cluster_size > 1) {
    hal::require_whole_clusters(loaded.shape.cluster_size, dispatch.cubes, kernel.name);
  }
  hal::ArgumentWords arguments(dispatch);
  const std::span<std::uint64_t> words = arguments.words();
  if (!loaded.box_tensors.empty()) {
    MappedParameters parameters(words, loaded.box_tensors, dispatch, kernel.name);
    launch_parts(connection, stream, loaded, dispatch.cubes, words, parameters.pointers(), nullptr);
    return;
  }
  std::size_t size = words.size_bytes();
  std::array<void*, 5> extra{as_pointer(launch_buffer_pointer), words.data(),
                             as_pointer(launch_buffer_size), &size, nullptr};
  launch_parts(connection, stream, loaded, dispatch.cubes, words, nullptr, extra.data());
}

}  // namespace cubist::cuda
