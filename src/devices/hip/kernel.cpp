#include "devices/hip/kernel.hpp"

#include <algorithm>
#include <string>

#include "devices/cuda_like/kernel.hpp"
#include "devices/hip/driver.hpp"
#include "hal/arguments.hpp"

namespace cubist::hip {
namespace {

class LoadedKernel : public cuda_like::Kernel {
 public:
  LoadedKernel(const cuda_like::Connection& connection, const abi::Binary& binary)
      : connection_(connection),
        image_(binary.code),
        shape_(binary.shape),
        max_cubes_(connection.max_cubes) {
    // A dispatch counts its grid in units, and in 32 bits.
    max_cubes_.x = std::min<std::uint64_t>(max_cubes_.x, UINT32_MAX / shape_.units);
    const cuda_like::Driver& api = connection.api;
    cuda_like::Module module = nullptr;
    api.check(api.load_module(&module, image_.data(), 0, nullptr, nullptr), "load " + binary.entry);
    module_ = own(api, module, api.unload_module);
    api.check(api.get_function(&function_, module, binary.entry.c_str()), "find " + binary.entry);
  }
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;
  ~LoadedKernel() override {
    const auto current = connection_.enter();
    module_.reset();
  }

  void launch(StreamHandle stream, const hal::Dispatch& dispatch) const override {
    const cuda_like::Driver& api = connection_.api;
    hal::ArgumentWords arguments(dispatch);
    cuda_like::ArgumentBlock block(arguments.words(), launch_end);
    const auto launch_part = [&](cuda_like::GridSize grid) {
      api.check(api.launch(function_, grid[0], grid[1], grid[2], shape_.units, 1, 1,
                           shape_.shared_bytes, stream, nullptr, block.extra()),
                "launch a kernel");
    };
    cuda_like::launch_in_parts(dispatch.cubes, max_cubes_, arguments.words(), launch_part);
  }

 private:
  const cuda_like::Connection& connection_;
  std::string image_;  ///< HIP keeps a pointer to it, and no copy.
  cuda_like::Owned<cuda_like::Module> module_;
  cuda_like::Function function_ = nullptr;
  abi::Shape shape_;
  Extent max_cubes_;
};

}  // namespace

std::unique_ptr<hal::Kernel> load_kernel(const cuda_like::Connection& connection,
                                         const abi::Binary& binary) {
  const auto current = connection.enter_relaxed();
  return std::make_unique<LoadedKernel>(connection, binary);
}

}  // namespace cubist::hip
