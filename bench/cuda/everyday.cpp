// The everyday programs against nvcc's, from each device of the GPU.

#include <map>

#include "cuda/peer.hpp"
#include "everyday/programs.hpp"
#include "host.hpp"

namespace cubist::bench {
namespace {

std::vector<Row> beside_nvcc(const Device& device, EverydayTargets targets) {
  const Device cuda = cuda_beside(device);
  const PeerStream context(cuda);
  CUmodule module = nullptr;
  require(cuModuleLoad(&module, beside_program("lib/bench/cuda-twins.fatbin").c_str()));
  const std::shared_ptr<void> unloads(module, cuModuleUnload);
  std::map<const char*, CUfunction> functions;
  const auto launch = [&](const char* name, const Grid& grid, std::span<void*> arguments) {
    CUfunction& function = functions[name];
    if (function == nullptr) require(cuModuleGetFunction(&function, module, name));
    require(cuLaunchKernel(function, grid.cubes.x, grid.cubes.y, grid.cubes.z, grid.units.x,
                           grid.units.y, grid.units.z, 0,
                           static_cast<CUstream>(native_handle(cuda)), arguments.data(), nullptr));
  };
  return time_everyday(device, {"nvcc", cuda, launch}, targets);
}

const bool registered = [] {
  const auto add = [](const char* backend, EverydayTargets targets) {
    benchmarks().push_back(
        {"everyday", backend, [=](const Device& device) { return beside_nvcc(device, targets); }});
  };
  add("cuda", {0.97, 0.75});
  add("vulkan", {0.85, 0.55});
  add("webgpu", {0.65, 0.4});
  return true;
}();

}  // namespace
}  // namespace cubist::bench
