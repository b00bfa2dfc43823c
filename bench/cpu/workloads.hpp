#pragma once

// The kernels of gpu_style_kernels.hpp, each with random input and the check of its result.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <cubist/runtime/device.hpp>
#include <cubist/runtime/grid.hpp>

namespace cubist::bench {

struct Workload {
  std::string name;  ///< Of its peers' functions too.
  Grid grid;
  std::uint32_t n;
  std::vector<float> input;  ///< A kernel of integers takes the bits.
  std::size_t output_size;

  /// Gives what launches the kernel once on zeros, and waits.
  struct Prepared {
    std::function<void()> run;
    std::function<std::vector<float>()> result;
  };
  Prepared (*prepare)(const Device& device, const Workload& workload);
  /// Throws unless `result` is what one run on zeros gives.
  void (*check)(std::string_view whose, const Workload& workload, std::span<const float> result);
};

Workload nbody_workload(std::uint32_t bodies);
/// All seven, each made when it is called.
std::span<Workload (*const)()> gpu_style_workloads();

}  // namespace cubist::bench
