#pragma once

// The conditions that guards are made of, and the fewest comparisons that imply them.

#include <vector>

#include "compiler/passes/accesses/batches.hpp"

namespace cubist::passes {

/// The conditions that a guard is the conjunction of; none for the constant true.
llvm::SmallVector<mlir::Value> conjuncts_of(mlir::Value guard);
mlir::Value conjunction(ir::Builder& builder, mlir::ValueRange conditions);

/// The operand that `ir::Access::getGuard` gives.
inline mlir::OpOperand& guard_of(mlir::Operation* access) { return access->getOpOperand(2); }

/// The comparisons of neighbouring indices with one length.
struct Neighbours {
  llvm::SmallVector<mlir::Value> conditions;
  LinearIndex form;
  mlir::Value lowest;
  mlir::Value length;
  std::int64_t reach = 0;  ///< From the lowest index to the highest.

  /// All hold if the lowest index is below this. `limit` stands for the length.
  [[nodiscard]] mlir::Value end(ir::Builder& builder, mlir::Value limit) const;
};

struct Checks {
  explicit Checks(llvm::ArrayRef<ir::Access> accesses);

  std::vector<Neighbours> groups;
  llvm::SmallVector<mlir::Value> others;
};

/// An `scf.if` with two empty arms, whose `else` is cold.
mlir::scf::IfOp make_fast_path(ir::Builder& builder, mlir::Value condition,
                               mlir::TypeRange results);

}  // namespace cubist::passes
