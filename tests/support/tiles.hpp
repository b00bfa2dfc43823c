#pragma once

#include <functional>
#include <vector>

#include <cubist/tiles.hpp>

#include "support/tensors.hpp"

namespace cubist::test {

/// The smallest tiling of each method that is worth running on the device: on `check` and on a GPU,
/// every method that it has. For `Coverage::configurations`, a GPU gets all their tilings.
std::vector<Tiling> tilings_for(const Device& device, Type operand,
                                const TilingOptions& options = {},
                                Coverage coverage = Coverage::algorithms);

struct TiledTensors {
  std::vector<TiledTensor<const Number>> in;
  TiledTensor<Number> out;
};

/// Runs a lambda, captures and all, as a kernel of tiles. The last tensor is the output.
void run_tiles(const Device& device, const Tiling& tiling, Extent cubes,
               const std::vector<AnyTensor>& tensors,
               const std::function<void(const TiledTensors&)>& kernel);

}  // namespace cubist::test
