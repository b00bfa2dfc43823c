#pragma once

// MFMA and WMMA with 16 x 16 accumulators, and which unit holds which element of their tiles.
//
// Unit `u` holds consecutive elements of line `u % 16`, which is a row, or a right operand's
// column. The units with one line share it equally, in their order. Three things make that so:
//
// - In the instructions a unit has part of a *column* of the accumulator. Swapping the operands
//   transposes the product, so that it has part of a row, as the next product's left operand needs.
// - Where an instruction numbers K otherwise, it does so for both operands, which only reorders the
//   terms of each sum.
// - `MatrixLayouts` says what RDNA 3 needs besides.

#include <llvm/IR/Intrinsics.h>

#include "compiler/llvm/amdgpu/target.hpp"

namespace cubist::amdgpu {

inline constexpr int tile_size = 16;

struct MatrixInstruction {
  llvm::Intrinsic::ID intrinsic;
  /// How many of its own words a unit gives for each operand. A tile with more takes several.
  unsigned operand_words;
};

struct MatrixLayouts {
  int plane_size;
  MatrixInstruction f16;
  MatrixInstruction bf16;
  MatrixInstruction int8;
  /// Whether both units of a line must give all of it. They exchange their halves for each product,
  /// so that a tile takes no more registers, and no more loads, than elsewhere.
  bool duplicates_operands = false;
  /// Whether those two get every other element of the accumulator's row. The units then take the
  /// right operand's columns in the order 0, 8, 1, 9, ..., which undoes that.
  bool interleaves_accumulators = false;
  /// CDNA's AGPRs. Without them the tiles share 256 registers with addresses of 64 bits and with
  /// the loads that are on their way to shared memory.
  bool has_accumulator_registers = false;

  /// For the language and the tile layer.
  [[nodiscard]] MatrixTiles describe() const;
};

const MatrixLayouts& matrix_layouts_of(Family family);

}  // namespace cubist::amdgpu
