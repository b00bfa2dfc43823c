#pragma once

// Cloning a kernel's code, and the budget for code growth.

#include <cstddef>

#include <llvm/ADT/DenseMap.h>
#include <mlir/IR/IRMapping.h>

#include "compiler/ir/builder.hpp"
#include "compiler/passes/accesses/spans.hpp"

namespace cubist::cpu {

using passes::is_unit_position;

/// About how many instructions `op` and its contents make. The count stops once it passes `limit`.
std::size_t size_of(mlir::Operation* op, std::size_t limit);

/// The operations that a pass may add to one kernel. LLVM's time grows with them.
class CopyBudget {
 public:
  explicit CopyBudget(std::size_t operations) : left_(operations) {}

  [[nodiscard]] bool covers(mlir::Operation* op, std::size_t copies = 1) const {
    return size_of(op, left_) * copies <= left_;
  }
  /// The budget must cover them.
  void spend(mlir::Operation* op, std::size_t copies = 1) { left_ -= size_of(op, left_) * copies; }

 private:
  std::size_t left_;
};

/// Copies code to the builder's position, less the branches and the logic that are decided.
class FoldingCopy {
 public:
  explicit FoldingCopy(ir::Builder& builder) : b_(builder) {}

  /// The copy uses `value`, or its copy, in place of an operation's only result.
  void decide(mlir::Value result, mlir::Value value) { decided_[result] = value; }
  [[nodiscard]] std::size_t decisions() const { return decided_.size(); }

  /// Copies all of the block but its terminator, and gives the copies of that one's operands.
  llvm::SmallVector<mlir::Value> of_block(mlir::Block& block, mlir::ValueRange arguments = {});
  /// Gives the copies of the results.
  llvm::SmallVector<mlir::Value> of_operation(mlir::Operation* op);
  [[nodiscard]] mlir::Value operator[](mlir::Value value) const {
    return map_.lookupOrDefault(value);
  }

 private:
  ir::Builder& b_;
  mlir::IRMapping map_;
  llvm::DenseMap<mlir::Value, mlir::Value> decided_;
};

/// Whether a unit inside `op` might wait for another's atomic. Planes that could hold a lock must
/// not be made to take turns.
bool may_wait(mlir::Operation* op);

bool holds_a_loop(mlir::Operation* op);

inline bool has_one_plane(ir::Kernel kernel) {
  return ir::units_of(kernel) <= ir::plane_size_of(kernel);
}

}  // namespace cubist::cpu
