#include "devices/cuda/kernel.hpp"

#include <array>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include "cubist/error.hpp"
#include "devices/cuda/tensor_maps.hpp"
#include "devices/cuda_like/kernel.hpp"
#include "hal/arguments.hpp"
#include "hal/box_tensor.hpp"

namespace cubist::cuda {
namespace {

constexpr Status invalid_ptx{218};

struct LoadedKernel : cuda_like::Kernel {
  explicit LoadedKernel(const Connection& owner) : connection(owner) {}
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;
  ~LoadedKernel() override {
    const auto current = connection.enter();
    module.reset();
    library.reset();
  }

  void launch(StreamHandle stream, const hal::Dispatch& dispatch) const override;

  const Driver& api = driver();
  const Connection& connection;
  Owned<Module> module;
  Owned<Library> library;  ///< In place of the module.
  Function function = nullptr;
  abi::Shape shape;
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
    if (status == invalid_ptx && !inline_lines.empty()) {
      throw Error(ErrorKind::invalid_kernel,
                  inline_lines + ": the driver refuses the inline PTX: " + log.data());
    }
    if (status != Status::success)
      driver().fail(status, "compile " + entry + " (" + log.data() + ")");
  }
};

/// The linker's code may be called by other code. So it ignores `setmaxnreg`, and saves registers
/// around the slow path of an exact division or square root, which cost a softmax 8%. Such kernels
/// stay PTX, and rely on the driver's own cache.
bool linker_would_slow(const std::string& ptx) {
  constexpr std::array slowed{"setmaxnreg", "wgmma",   "div.rn",  "sqrt.rn", "rcp.rn",
                              "div.s64",    "div.u64", "rem.s64", "rem.u64", "call.uni"};
  return llvm::any_of(slowed,
                      [&](const char* name) { return llvm::StringRef(ptx).contains(name); });
}

/// The driver's linker is the one call that gives back what it has compiled.
std::string make_cubin(const Driver& api, const std::string& ptx, const std::string& entry,
                       Jit& jit) {
  const auto check = [&](Status status) { jit.check(status, entry); };
  Link link = nullptr;
  check(api.cuLinkCreate(jit.options.size(), jit.options.data(), jit.values.data(), &link));
  const Owned<Link> owner = own(api, link, api.cuLinkDestroy);
  check(api.cuLinkAddData(link, jit_input_ptx, ptx.c_str(), ptx.size() + 1, entry.c_str(), 0,
                          nullptr, nullptr));
  void* cubin = nullptr;
  std::size_t bytes = 0;
  check(api.cuLinkComplete(link, &cubin, &bytes));
  return {static_cast<const char*>(cubin), bytes};
}

/// `cuModuleLoadDataEx` compiles PTX under a lock that every launch and other compile waits for,
/// and a library's loader does not. That compiles for all of the machine's GPUs, and so may fail
/// where the former does not.
Module load_module(const Driver& api, LoadedKernel& kernel, const abi::Binary& binary) {
  const std::string& image = binary.driver_cache;
  Module module = nullptr;
  if (api.cuLibraryLoadData != nullptr && !image.starts_with("\177ELF")) {
    Jit jit;
    Library library = nullptr;
    if (api.cuLibraryLoadData(&library, image.c_str(), jit.options.data(), jit.values.data(),
                              jit.options.size(), nullptr, nullptr, 0) == Status::success) {
      kernel.library = own(api, library, api.cuLibraryUnload);
      if (api.cuLibraryGetModule(&module, library) == Status::success) return module;
      kernel.library.reset();
    }
  }
  Jit jit{binary.inline_code_lines};
  jit.check(api.load_module(&module, image.c_str(), jit.options.size(), jit.options.data(),
                            jit.values.data()),
            binary.entry);
  kernel.module = own(api, module, api.unload_module);
  return module;
}

/// Either `parameters` or `extra` has the words.
void launch_parts(StreamHandle stream, const LoadedKernel& kernel, Extent cubes,
                  std::span<std::uint64_t> words, void** parameters, void** extra) {
  const Driver& api = kernel.api;
  const abi::Shape& shape = kernel.shape;
  Extent most = kernel.connection.max_cubes;
  if (cubes.x > most.x) most.x -= most.x % shape.cluster_size;
  cuda_like::launch_in_parts(cubes, most, words, [&](cuda_like::GridSize grid) {
    if (shape.starts_early && api.cuLaunchKernelEx != nullptr) {
      const LaunchAttribute early{launch_starts_early, {1}};
      const LaunchConfig config{grid, {shape.units, 1, 1}, shape.shared_bytes, stream, &early, 1};
      api.check(api.cuLaunchKernelEx(&config, kernel.function, parameters, extra),
                "launch a kernel");
      return;
    }
    api.check(api.launch(kernel.function, grid[0], grid[1], grid[2], shape.units, 1, 1,
                         shape.shared_bytes, stream, parameters, extra),
              "launch a kernel");
  });
}

void LoadedKernel::launch(StreamHandle stream, const hal::Dispatch& dispatch) const {
  if (shape.cluster_size > 1) hal::require_whole_clusters(shape.cluster_size, dispatch.cubes, name);
  hal::ArgumentWords arguments(dispatch);
  const std::span<std::uint64_t> words = arguments.words();
  if (!box_tensors.empty()) {
    MappedParameters parameters(words, box_tensors, dispatch, name);
    launch_parts(stream, *this, dispatch.cubes, words, parameters.pointers(), nullptr);
    return;
  }
  cuda_like::ArgumentBlock block(words, launch_end);
  launch_parts(stream, *this, dispatch.cubes, words, nullptr, block.extra());
}

}  // namespace

std::unique_ptr<hal::Kernel> load_kernel(const Connection& connection, abi::Binary& binary) {
  const Driver& api = driver();
  const auto current = connection.enter_relaxed();
  Jit jit{binary.inline_code_lines};
  // A stored binary has only the image: a cubin, or PTX.
  if (const std::string ptx = std::exchange(binary.code, {}); !ptx.empty())
    binary.driver_cache = linker_would_slow(ptx) ? ptx : make_cubin(api, ptx, binary.entry, jit);

  auto kernel = std::make_unique<LoadedKernel>(connection);
  kernel->shape = binary.shape;
  kernel->box_tensors = binary.tensor_maps;
  Module module = load_module(api, *kernel, binary);
  api.check(api.get_function(&kernel->function, module, binary.entry.c_str()),
            "find " + binary.entry);
  api.check(api.cuFuncSetAttribute(kernel->function, function_max_dynamic_shared_bytes,
                                   static_cast<int>(binary.shape.shared_bytes)),
            "reserve shared memory");
  return kernel;
}

}  // namespace cubist::cuda
