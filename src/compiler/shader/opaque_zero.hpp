#pragma once

#include <cstdint>

#include "compiler/ir/builder.hpp"

namespace cubist::shader {

/// A new last argument of a function, which is 0 at run time. A driver's compiler can assume
/// nothing about a value that is combined with it, and so cannot rewrite it wrongly.
class OpaqueZero {
 public:
  /// Its calls pass the zero on, so its callees must have theirs.
  explicit OpaqueZero(ir::Function function);

  /// How a value's bits are combined with the zero. Combined in both ways, it looks like two
  /// values.
  enum class Mixing : std::uint8_t {
    sum,    ///< The cheapest: NVIDIA's GPUs add integers at twice the rate of their logic.
    shift,  ///< A later truncation cannot be moved across it.
  };
  void make_opaque(llvm::function_ref<bool(mlir::OpOperand&)> is_chosen,
                   Mixing mixing = Mixing::sum);
  /// After `widen_small_integers`, keeps a driver from narrowing the arithmetic again.
  void make_narrow_accesses_opaque();
  /// A driver may inline a call, and would then meet patterns that no pass has seen whole.
  void make_calls_opaque();

 private:
  mlir::Value zero_like(mlir::Type integers);
  mlir::Value mixed(mlir::Value value, Mixing mixing);

  ir::Function function_;
  mlir::Value zero_;
  llvm::DenseMap<mlir::Type, mlir::Value> zeros_;
  ir::Builder b_;
};

}  // namespace cubist::shader
