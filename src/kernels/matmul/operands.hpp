#pragma once

// How the tiled algorithms get at their operands, and at their tile of the output.

#include "cubist/lang/divisor.hpp"
#include "kernels/matmul/problem.hpp"

namespace cubist::kernels {

/// The layout in which an algorithm would rather have its operands: K contiguous, or M and N.
enum class Major { either, k, mn };

/// Whether `a` and `b` are read K-major. One is transposed only if each of its elements is reused
/// many times.
std::pair<bool, bool> are_k_major(const MatmulProblem& problem, Major prefers);

/// The operands or their transposes, as batches of matrices with aligned rows.
struct AlignedOperands {
  /// Copies an operand whose rows are not aligned, or that is worth transposing.
  static AlignedOperands of(const Stream& stream, const MatmulProblem& problem, Major prefers);
  /// Without the terms before `first`, a multiple of 16.
  [[nodiscard]] AlignedOperands from(std::uint64_t first) const;

  AnyTensor a;
  AnyTensor b;
  bool is_a_k_major;
  bool is_b_k_major;
};

/// A kernel's parameter: the tiles of one matrix of the output.
struct TileGrid {
  struct Position {
    Index batch;
    Index down;
    Index across;
  };

  /// This cube's. The tiles are swizzled for L2: cubes go down a band of a few rows of tiles before
  /// they go across, so that those that run together share their operands.
  [[nodiscard]] Position own_tile() const;

  Divisor down;
  Divisor across;
};

}  // namespace cubist::kernels
