#pragma once

// Everyday simulation and imaging programs, ported line for line and not tuned. One host side
// drives either Cubist's kernels or their twins in another language.

#include <array>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <cubist/cubist.hpp>
#include <oneapi/tbb/parallel_for.h>

#include "benchmark.hpp"

namespace cubist::bench {

/// The same kernels from another compiler. Exactly one of the functions is set.
struct Twins {
  std::string compiler;
  Device device;
  /// Queues a kernel on the device's stream, with a pointer to each argument.
  std::function<void(const char* name, const Grid& grid, std::span<void*> arguments)> launch{};
  /// A function of the arguments and of a range along the grid's last axis. Null if there is none.
  std::function<void*(const char* name)> find{};
};

struct Side {
  Device device;
  bool is_checked = true;
  const Twins* twins = nullptr;

  template <auto Kernel, class... Arguments>
  void run(const char* name, const Grid& grid, const Arguments&... arguments) const {
    if (twins != nullptr) return run_twin(name, grid, native(arguments)...);
    if (is_checked) return launch<Kernel>(device, grid, arguments...);
    launch_unchecked<Kernel>(device, grid, arguments...);
  }

 private:
  template <class T>
  [[nodiscard]] T* native(const Buffer<T>& buffer) const {
    return pointer_of(device, buffer);
  }
  [[nodiscard]] static auto native(auto number) { return number; }

  template <class... Arguments>
  void run_twin(const char* name, const Grid& grid, Arguments... arguments) const {
    if (twins->launch) {
      std::array<void*, sizeof...(Arguments)> addresses{static_cast<void*>(&arguments)...};
      return twins->launch(name, grid, addresses);
    }
    auto* const kernel = reinterpret_cast<void (*)(Arguments..., int, int)>(twins->find(name));
    const auto extent = static_cast<int>(grid.units.z > 1   ? grid.cubes.z * grid.units.z
                                         : grid.units.y > 1 ? grid.cubes.y * grid.units.y
                                                            : grid.cubes.x * grid.units.x);
    tbb::parallel_for(tbb::blocked_range(0, extent), [&](const tbb::blocked_range<int>& part) {
      kernel(arguments..., part.begin(), part.end());
    });
  }
};

/// A program on one side, with its data in place.
struct Instance {
  std::function<void()> work;  ///< Gives the same result each time.
  std::function<std::vector<float>()> result;
};
using Placement = std::function<Instance(const Side&)>;

struct Program {
  std::string name;
  /// Makes random data, for a GPU or less for a CPU.
  Placement (*make)(bool is_large);
  /// Of the difference between two sides, over 1 plus the result's magnitude.
  double tolerance;
  bool has_ispc_twin = false;
  double stray_share = 0;  ///< Of results that a rounding may tip, such as a ray that grazes.
};

std::vector<Program> simulation_programs();
std::vector<Program> imaging_programs();
std::vector<Program> analysis_programs();

struct EverydayTargets {
  double mean;
  double worst;
};
std::vector<Row> time_everyday(const Device& device, const Twins& twins, EverydayTargets targets);

template <class T>
std::function<std::vector<float>()> as_floats(const Buffer<T>& buffer) {
  return [=] {
    const std::vector<T> values = buffer.read();
    return std::vector<float>(values.begin(), values.end());
  };
}

}  // namespace cubist::bench
