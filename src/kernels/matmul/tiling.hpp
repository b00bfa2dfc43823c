#pragma once

// What `cooperative` and `registers` share: a cube computes one tile of the output, and streams its
// operands along K through shared memory.

#include <span>

#include "cubist/kernels/tile_stream.hpp"
#include "kernels/matmul/operands.hpp"
#include "kernels/matmul/output.hpp"

namespace cubist::kernels {

struct MatmulTiling {
  int rows;
  int columns;
  int depth;  ///< The K of one step of the main loop.
  int stages;
  std::optional<Type> held;  ///< The operands' type in shared memory, if not their own.
  int padding_period;
  Major prefers;

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::size_t shared_bytes(const MatmulProblem& problem) const;
};

/// An operand or its transpose, as a batch of matrices with aligned rows.
struct Operand {
  Tensor<const Number> lines;
  Comptime<bool> is_k_major;
};

/// A kernel's parameter.
struct TiledProduct {
  static TiledProduct of(const AlignedOperands& operands, const MatmulProblem& problem,
                         const MatmulTiling& tiling);
  static TiledProduct of(const Stream& stream, const MatmulProblem& problem,
                         const MatmulTiling& tiling) {
    return of(AlignedOperands::of(stream, problem, tiling.prefers), problem, tiling);
  }

  /// The trips of the main loop over K.
  [[nodiscard]] Index steps() const { return ((depth - 1) / tiling->depth) + 1; }

  Operand a;
  Operand b;
  MatmulOutput output;
  Index depth;
  TileGrid grid;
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
struct TiledCandidate {
  Candidate<Algorithm<MatmulProblem>> candidate;
  MatmulTiling tiling;
  double efficiency;  ///< A guess at its speed on a large product, where the best is 1.
};

/// Adds the most promising first. A device that is no GPU gets only the last, the smallest.
void add_best(std::vector<TiledCandidate> all, const MatmulProblem& problem,
              const DeviceProperties& device, MatmulCandidates& candidates);

}  // namespace cubist::kernels
