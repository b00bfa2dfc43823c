#pragma once

// What the families that multiply on the tile layer share: their tilings and their main loop.

#include "cubist/tiles.hpp"
#include "kernels/dispatch/candidates.hpp"

namespace cubist::kernels {

/// Of the accumulators of a product.
inline Type sum_type_of(Type operand) {
  return operand == type_of<F64> ? operand : operand.is_float() ? type_of<F32> : type_of<I32>;
}

struct ProductSize {
  std::uint64_t batches;
  std::uint64_t m;
  std::uint64_t n;
  std::uint64_t k;
};

/// The device's tilings, cut down to the buckets of these sizes, the most promising first. A device
/// that tunes nothing gets one.
std::vector<Tiling> tilings_for(const DeviceProperties& device, Type operand,
                                const ProductSize& size);

/// Tile `{i, j}` of `a x b`, over `steps` tiles along K from `first`. `is_long` if those may hold
/// more than a block of terms.
Tile tile_product(const Tiling& tiling, const TileSource& a, const TileSource& b, const Index& i,
                  const Index& j, const Index& first, const Index& steps, bool is_long);

}  // namespace cubist::kernels
