#pragma once

// Which unit holds which element of a tile, for MFMA and WMMA with 16 x 16 accumulators.
//
// In the instructions a unit has part of one row of A, and part of one column of B and of D. Cubist
// swaps A and B, which gives the transposed product. A unit then has part of one *row* of the
// accumulator, which is what a row reduction, a wide store and the next product's A operand need.

#include <llvm/IR/Intrinsics.h>

#include "compiler/llvm/amdgpu/target.hpp"

namespace cubist::amdgpu {

inline constexpr int tile_size = 16;

/// Unit `u` holds `count` elements of line `u % 16`, which is a row, or a right operand's column.
/// Its element `e` lies `u / 16 * group_step + e * element_step` along that line.
struct LineLayout {
  int count;
  int group_step;
  int element_step;
};

/// An operand with more words than this takes several instructions.
struct MatrixInstruction {
  llvm::Intrinsic::ID intrinsic;
  unsigned operand_words;
};

struct MatrixLayouts {
  int plane_size;
  LineLayout accumulator;
  int operand_copies;  ///< How many units hold each element of an operand.
  int byte_depth;      ///< K for 8-bit operands. For 16-bit ones it is 16.
  MatrixInstruction f16;
  MatrixInstruction bf16;
  MatrixInstruction int8;

  /// A unit takes consecutive elements along K. Where an instruction numbers them otherwise, it
  /// does so for both operands, which only reorders the terms of each sum.
  [[nodiscard]] LineLayout operand(int depth) const;
  /// For the language and the tile layer.
  [[nodiscard]] MatrixTiles describe() const;
};

const MatrixLayouts& matrix_layouts_of(Family family);

}  // namespace cubist::amdgpu
