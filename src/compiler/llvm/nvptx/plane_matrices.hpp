#pragma once

// MMA tiles with a 16 x 16 accumulator, as `ldmatrix` and `mma.sync`. src/lang/fragments.hpp has
// their layout.

#include "compiler/ir/dialect.hpp"
#include "compiler/llvm/flow.hpp"

namespace cubist::nvptx {

/// `unit` is the position in the cube.
lowering::Values emit_matrix_load(lowering::Builder& builder, ir::MatrixLoadOp op,
                                  const lowering::Values& operands, llvm::Value* unit);
lowering::Values emit_matrix_multiply(lowering::Builder& builder, ir::MatrixMultiplyOp op,
                                      const lowering::Values& operands, int capability);

}  // namespace cubist::nvptx
