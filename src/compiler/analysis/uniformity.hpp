#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>
#include <mlir/Analysis/DataFlowFramework.h>

#include "compiler/analysis/buffer_access.hpp"
#include "compiler/ir/kernel.hpp"

namespace cubist::analysis {

/// Uniformity analysis: among which units each value is uniform, and which units enter each block
/// together. Code that can never run is uniform at every level.
class Uniformity {
 public:
  explicit Uniformity(ir::Kernel kernel);

  /// The level at which the units that compute the value together agree on it.
  [[nodiscard]] ir::Level dynamic(mlir::Value value) const;
  /// The level at which all units compute the value and agree on it.
  [[nodiscard]] ir::Level strict(mlir::Value value) const;
  /// The level at which units enter the block together.
  [[nodiscard]] ir::Level of(mlir::Block* block) const {
    return blocks_.lookup_or(block, ir::Level::device);
  }
  /// The level at which units that reach a branch or a loop take the same path through it.
  [[nodiscard]] ir::Level of_control(mlir::Operation* op) const;

 private:
  BufferAccess access_;
  mlir::DataFlowSolver solver_;
  llvm::DenseMap<mlir::Block*, ir::Level> blocks_;
};

/// `d` if the value is `unit_pos() / d`, by divisions and shifts; else 0.
std::uint64_t unit_divisor(mlir::Value value);

/// The values that decide the path through a branch or a loop; none for other operations.
llvm::SmallVector<mlir::Value, 3> controls_of(mlir::Operation* op);

}  // namespace cubist::analysis
