#pragma once

// The properties that an operation declares. The analyses ask this, and keep no lists of
// operations.

#include <algorithm>

#include <llvm/ADT/SmallVector.h>
#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/Operation.h>

// It needs the headers above.
#include "ir/enums.h.inc"

namespace cubist::ir {

/// Among which units results are uniform: as far as the operands are, within these bounds.
struct Agreement {
  Level at_least = Level::none;
  Level at_most = Level::none;

  static constexpr Agreement of_operands() { return {Level::none, Level::device}; }
  static constexpr Agreement always(Level level) { return {level, level}; }
  static constexpr Agreement up_to(Level level) { return {Level::none, level}; }

  [[nodiscard]] Level given(Level operands) const {
    return std::clamp(operands, at_least, at_most);
  }
};

/// The units that must be converged at an operation.
struct Convergence {
  Level level = Level::none;
  llvm::StringRef spelling{};                  ///< What the user wrote, for the error.
  llvm::SmallVector<mlir::Value, 3> agreed{};  ///< Operands that must be the same in all of them.
};

/// Each default is the safe answer, which an operation gets unless it says otherwise.
struct Facts {
  Agreement uniformity{};
  Convergence convergence{Level::cube, "this operation"};
  /// Whether it depends on which units of the plane are active.
  bool involves_plane = true;
  /// Whether it may touch its memory after the cube has passed a barrier, or from another cube.
  bool is_asynchronous = true;
  /// Whether other units may access the same element at the same time.
  bool is_atomic = true;
  /// Whether it can make other units' writes to buffers visible.
  bool orders_buffers = true;
  /// What an error calls it, where its result makes a branch divergent.
  llvm::StringRef origin = "operation";
};

/// Of the operation itself, whatever its regions hold.
Facts facts_of(mlir::Operation* op);

struct MemoryUse {
  bool reads = false;
  bool writes = false;
};

/// What an operation does to a buffer or an array that is its operand.
MemoryUse memory_use_of(mlir::OpOperand& memory);

}  // namespace cubist::ir
