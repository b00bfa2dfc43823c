#pragma once

#include <cstdint>

#include "compiler/ir/builder.hpp"

namespace cubist::passes {

/// A new last argument of the kernel, which is 0 at run time. A driver's compiler can assume
/// nothing about a value that is combined with it, and so cannot rewrite it wrongly.
class HiddenZero {
 public:
  explicit HiddenZero(ir::Kernel kernel);

  /// How a value's bits are combined with the zero. One value looks like two in two disguises.
  enum class Disguise : std::uint8_t {
    sum,    ///< The cheapest: NVIDIA's GPUs add integers at twice the rate of their logic.
    shift,  ///< A later truncation cannot be moved across it.
  };
  void hide(llvm::function_ref<bool(mlir::OpOperand&)> is_chosen,
            Disguise disguise = Disguise::sum);
  /// Hides the values that are known to trip a driver, in whichever shading language.
  void hide_hazards(bool is_lavapipe);
  /// After `widen_small_integers`, keeps a driver from narrowing the arithmetic again.
  void hide_narrow_accesses();

 private:
  mlir::Value zero_like(mlir::Type integers);
  mlir::Value hidden(mlir::Value value, Disguise disguise);

  ir::Kernel kernel_;
  mlir::Value zero_;
  llvm::DenseMap<mlir::Type, mlir::Value> zeros_;
  ir::Builder b_;
};

}  // namespace cubist::passes
