// The wait for a kernel that no cache has seen, against the same kernel through NVRTC.

#include <array>
#include <memory>
#include <sstream>

#include "cuda/nvrtc.hpp"
#include "cuda/peer.hpp"
#include "kernels.hpp"

namespace cubist::bench {
namespace {

std::string small_kernel_source(float scale) {
  std::ostringstream source;
  source << "constexpr float scale = " << std::hexfloat << scale << R"(f;
    extern "C" __global__ void small_kernel(const float* in, float* out, unsigned size) {
      unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i >= size) return;
      float x = in[i];
      out[i] = fmaxf(x * scale + 1, 0) / (x * x + 1);
    })";
  return source.str();
}

std::vector<Row> time_new_kernel(const Device& device) {
  const NewKernel kernel(device);
  const PeerStream stream(device);
  const PeerBuffer in(stream, kernel.input());
  const PeerBuffer out(stream, NewKernel::size);
  const std::string architecture = stream.architecture();
  CUdeviceptr in_address = in.address();
  CUdeviceptr out_address = out.address();
  unsigned size = NewKernel::size;
  std::array<void*, 3> arguments{&in_address, &out_address, &size};

  // Unloaded at the end, outside the timing.
  std::vector<std::unique_ptr<CUmod_st, decltype(&cuModuleUnload)>> modules;
  const auto theirs = [&](float scale, std::span<float> result) {
    CUmodule loaded = nullptr;
    require(cuModuleLoadData(&loaded,
                             compile_with_nvrtc(small_kernel_source(scale), architecture).data()));
    modules.emplace_back(loaded, cuModuleUnload);
    CUfunction function = nullptr;
    require(cuModuleGetFunction(&function, loaded, "small_kernel"));
    require(
        cuLaunchKernel(function, 1, 1, 1, size, 1, 1, 0, stream.get(), arguments.data(), nullptr));
    out.read(result);
  };

  const Times times = take_turns(
      15, [&] { return kernel.sample(); }, [&] { return kernel.sample("NVRTC", theirs); });
  return {latency_row("new-kernel", "NVRTC", milliseconds, times, 1 / 0.6)};
}

const Registration row({.name = "new-kernel", .backend = "cuda", .run = time_new_kernel});

}  // namespace
}  // namespace cubist::bench
