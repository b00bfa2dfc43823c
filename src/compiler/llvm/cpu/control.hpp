#pragma once

#include <functional>

#include "compiler/analysis/uniformity.hpp"
#include "compiler/llvm/cpu/passes/copying.hpp"
#include "compiler/llvm/cpu/plane.hpp"

namespace cubist::cpu {

/// Emits branches and loops for a plane: as real branches where they are uniform, and with masks
/// where they may diverge.
class Control {
 public:
  /// `emit_block` emits all of a block but its terminator.
  Control(Plane& plane, const analysis::Uniformity& uniformity,
          std::function<void(mlir::Block&)> emit_block)
      : plane_(plane), b_(plane.b), uniformity_(uniformity), emit_block_(std::move(emit_block)) {}

  /// Emits `op` if it is a branch or a loop, and says whether it was.
  bool emit(mlir::Operation* op);

 private:
  using Forms = llvm::SmallVector<Lanes, 4>;

  [[nodiscard]] bool is_uniform(mlir::Value value) const {
    return uniformity_.dynamic(value) >= ir::Level::plane;
  }
  [[nodiscard]] Forms forms_of(mlir::ValueRange values) const;
  [[nodiscard]] Forms carried_forms(mlir::ValueRange arguments, mlir::ValueRange initial,
                                    mlir::ValueRange next) const;
  [[nodiscard]] bool is_stepped(mlir::Value next, mlir::Value argument) const;
  lowering::Values convert(mlir::ValueRange values, const Forms& forms);
  void bind(mlir::ValueRange targets, const Forms& forms, llvm::ArrayRef<llvm::Value*> values);
  lowering::Values run(mlir::Block* block, Mask mask, const Forms& forms);
  bool deserves_fast_path(mlir::scf::IfOp branch);

  void emit_if(mlir::scf::IfOp branch);
  void emit_for(mlir::scf::ForOp loop);
  void emit_divergent_for(mlir::scf::ForOp loop, Lanes counter);
  void emit_while(mlir::scf::WhileOp loop);
  void emit_divergent_while(mlir::scf::WhileOp loop, const Forms& carried);
  lowering::Values run_after(mlir::scf::WhileOp loop, Mask mask, const Forms& carried);

  Plane& plane_;
  lowering::Builder& b_;
  const analysis::Uniformity& uniformity_;
  std::function<void(mlir::Block&)> emit_block_;
  CopyBudget fast_paths_{600};  ///< Each is a second copy of its branch.
};

}  // namespace cubist::cpu
