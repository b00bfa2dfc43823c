#pragma once

// Tiles of plane matrices: MFMA and WMMA, and plain loads and stores in their layouts.

#include "compiler/ir/dialect.hpp"
#include "compiler/llvm/amdgpu/matrix_layouts.hpp"
#include "compiler/llvm/flow.hpp"

namespace cubist::amdgpu {

/// `lane` is the position in the plane.
lowering::Values emit_matrix_load(lowering::Builder& builder, ir::MatrixLoadOp op,
                                  const lowering::Values& operands, const MatrixLayouts& layouts,
                                  llvm::Value* lane);
void emit_matrix_store(lowering::Builder& builder, ir::MatrixStoreOp op,
                       const lowering::Values& operands, const MatrixLayouts& layouts,
                       llvm::Value* lane);
lowering::Values emit_matrix_multiply(lowering::Builder& builder, ir::MatrixMultiplyOp op,
                                      const lowering::Values& operands,
                                      const MatrixLayouts& layouts, llvm::Value* lane,
                                      Workarounds workarounds);

}  // namespace cubist::amdgpu
