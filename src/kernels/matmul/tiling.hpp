#pragma once

// What the algorithms share in which a cube streams the factors of one tile of the output.

#include <span>

#include "cubist/kernels/tile_stream.hpp"
#include "kernels/matmul/output.hpp"

namespace cubist::kernels {

/// Which axis of the factors an algorithm would rather have dense.
enum class Dense { either, summed, other };

struct MatmulTiling {
  int rows;
  int columns;
  int depth;  ///< Of one step, in elements.
  int stages;
  Element held;  ///< The factors' type in shared memory; `Element::boolean` for their own.
  int padding_period;
  Dense prefers;

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::size_t shared_bytes(const MatmulProblem& problem) const;
};

/// A stack of matrices with aligned rows: a factor, or its transpose.
struct Factor {
  Tensor<const Number> lines;
  Comptime<bool> lines_are_summed;
};

/// Both of them, on the host.
struct AlignedFactors {
  /// Copies a factor whose lines are not aligned, or that is worth transposing.
  static AlignedFactors of(const Stream& stream, const MatmulProblem& problem,
                           const MatmulTiling& tiling);
  /// Without the terms before `first`, a multiple of 16.
  [[nodiscard]] AlignedFactors from(std::uint64_t first) const;

  AnyTensor a;
  AnyTensor b;
  bool sums_along_a;
  bool sums_along_b;
};

/// A kernel's parameter.
struct TiledProduct {
  static TiledProduct of(const AlignedFactors& factors, const MatmulProblem& problem,
                         const MatmulTiling& tiling);
  static TiledProduct of(const Stream& stream, const MatmulProblem& problem,
                         const MatmulTiling& tiling) {
    return of(AlignedFactors::of(stream, problem, tiling), problem, tiling);
  }

  /// The trips of the main loop over K.
  [[nodiscard]] Index steps() const { return ((depth - 1) / tiling->depth) + 1; }

  Factor a;
  Factor b;
  MatmulOutput output;
  Index depth;
  Divisor tiles_down;
  Divisor tiles_across;
  Comptime<MatmulTiling> tiling;
};

std::uint64_t tiles_of(const MatmulProblem& problem, const MatmulTiling& tiling);
Grid grid_of(const MatmulProblem& problem, const MatmulTiling& tiling, int units);

/// Where this cube's tile of the output starts.
struct CubeTile {
  static CubeTile of(const TiledProduct& product);

  Index batch;
  Index row;
  Index column;
};

/// The operands of a tile, from step `first` of the main loop on.
struct OperandStreams {
  OperandStreams(const TiledProduct& product, const CubeTile& tile, const Index& first = 0);

  TileStream a;
  TileStream b;
};

/// A configuration that fits the device.
struct TiledOffer {
  Candidate<Algorithm<MatmulProblem>> candidate;
  MatmulTiling tiling;
  double efficiency;  ///< A guess at its speed on a large product, where the best is 1.
};

/// Offers the most promising first. A device that is no GPU gets only the last, the smallest.
void offer_best(std::vector<TiledOffer> all, const MatmulProblem& problem,
                const DeviceProperties& device, MatmulOffers& offers);

}  // namespace cubist::kernels
