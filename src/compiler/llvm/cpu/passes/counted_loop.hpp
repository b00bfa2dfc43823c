#pragma once

#include <optional>

#include "compiler/ir/builder.hpp"

namespace cubist::cpu {

/// A loop that raises a counter by a fixed step while it is below a fixed end: an `scf.for`, or the
/// `scf.while` of a `range` whose step is not a constant, or of `while_ (i < n) { ...; i += step;
/// }`.
struct CountedLoop {
  static std::optional<CountedLoop> match(mlir::Operation* op);

  mlir::Operation* op;
  mlir::OpOperand* start_operand;
  mlir::Value start;
  mlir::Value end;
  mlir::Value step;
  mlir::Value counter;
  bool is_signed;
  /// The first values of the loop's other variables.
  llvm::SmallVector<mlir::OpOperand*> carried{};

  [[nodiscard]] bool is_counter(mlir::Value value) const;

  /// Clones an iteration whose count is below the end and has not wrapped, and gives the next
  /// values of `carried`. Gives nothing if the loop might end for another reason, or might not
  /// step.
  [[nodiscard]] std::optional<llvm::SmallVector<mlir::Value>> copy_trip(
      ir::Builder& builder, mlir::Value count, mlir::ValueRange values) const;
};

}  // namespace cubist::cpu
