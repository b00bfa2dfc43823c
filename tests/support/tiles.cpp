#include "support/tiles.hpp"

#include <atomic>

#include <gtest/gtest.h>

#include "support/run.hpp"

namespace cubist::test {
namespace {

using Kernel = std::function<void(const TiledTensors&)>;

/// A function as a comptime parameter. Addresses are reused, so the serial tells them apart.
struct Body {
  std::uintptr_t address;
  int serial;
};

void tile_kernel(Comptime<Body> body, Comptime<Tiling> tiling, TiledTensors tensors) {
  const TileScope scope(tiling);
  (*reinterpret_cast<const Kernel*>(body->address))(tensors);
}

}  // namespace

std::vector<Tiling> tilings_for(const Device& device, Type operand, const TilingOptions& options,
                                Coverage coverage) {
  using enum TileMethod;
  const Target& target = device.properties().target;
  const bool is_gpu = device.properties().is_gpu;
  if (!is_gpu && !is_interpreter(device)) return {tilings(target, operand, options).back()};
  std::vector<Tiling> chosen;
  for (const TileMethod method : {warpgroups, planes, registers, loops}) {
    const bool has_matrix_units =
        operand != type_of<F32> && (!is_gpu || target.has(Feature::f16_matrices));
    if (method == warpgroups && !(has_matrix_units && target.supports.warpgroup_products)) continue;
    if ((method == planes && !has_matrix_units) || (method == loops && is_gpu)) continue;
    const std::vector<Tiling> all =
        tilings(target, operand, {.resident_columns = options.resident_columns, .method = method});
    const bool takes_all = is_gpu && coverage == Coverage::configurations;
    chosen.insert(chosen.end(), takes_all ? all.begin() : all.end() - 1, all.end());
  }
  return chosen;
}

void run_tiles(const Device& device, const Tiling& tiling, Extent cubes,
               const std::vector<AnyTensor>& tensors, const Kernel& kernel) {
  static std::atomic<int> bodies = 0;
  launch<tile_kernel>(device, tiling.grid(cubes),
                      Body{reinterpret_cast<std::uintptr_t>(&kernel), ++bodies}, tiling,
                      TiledTensors{{tensors.begin(), tensors.end() - 1}, tensors.back()});
}

}  // namespace cubist::test
