#pragma once

#include <cstdint>

#include <llvm/ADT/DenseMap.h>
#include <mlir/IR/Builders.h>

#include "compiler/ir/kernel.hpp"

namespace cubist::ir {

/// Builds operations inside a kernel, with short names for the common ones.
class Builder : public mlir::ImplicitLocOpBuilder {
 public:
  using Predicate = mlir::arith::CmpIPredicate;

  /// Has no insertion point yet.
  explicit Builder(Kernel kernel)
      : ImplicitLocOpBuilder(kernel.getLoc(), kernel.getContext()), kernel_(kernel) {}

  [[nodiscard]] Kernel kernel() const { return kernel_; }
  /// What is built next comes before `op`, and has its source line.
  void stand_before(mlir::Operation* op) {
    setInsertionPoint(op);
    setLoc(op->getLoc());
  }

  template <class Op, class... Arguments>
  Op make(Arguments&&... arguments) {
    return Op::create(*this, getLoc(), std::forward<Arguments>(arguments)...);
  }
  /// The same at the top of the kernel, where the result dominates everything.
  template <class Op, class... Arguments>
  Op make_at_entry(Arguments&&... arguments) {
    const InsertionGuard guard(*this);
    setInsertionPointToStart(&kernel_.front());
    return make<Op>(std::forward<Arguments>(arguments)...);
  }

  /// These bits in every lane.
  mlir::Value constant(mlir::Type type, std::uint64_t bits);
  mlir::Value constant(mlir::TypedAttr value);
  mlir::Value constant_like(mlir::Value like, std::uint64_t bits) {
    return constant(like.getType(), bits);
  }
  mlir::Value boolean(bool value) { return constant(getI1Type(), value ? 1 : 0); }
  mlir::Value word(std::uint32_t value) { return constant(getI32Type(), value); }

  mlir::Value compare(Predicate predicate, mlir::Value a, mlir::Value b);
  mlir::Value select(mlir::Value condition, mlir::Value yes, mlir::Value no);
  mlir::Value invert(mlir::Value bits);
  /// Extends or truncates each integer lane to `bits`.
  mlir::Value resize(mlir::Value value, unsigned bits, bool is_signed = false);
  /// The same bits as another type of the same size.
  mlir::Value reinterpret(mlir::Value value, mlir::Type type);
  /// A scalar is its own only lane.
  mlir::Value lane_of(mlir::Value value, unsigned lane);
  /// Applies `function` to each lane in turn; it gives a lane of the same type.
  mlir::Value map_lanes(mlir::Value value, llvm::function_ref<mlir::Value(mlir::Value)> function);

  /// One step of an atomic update or of a plane's reduction.
  mlir::Value combine(Combiner kind, mlir::Value a, mlir::Value b);

  /// The call is pure unless it is given memory.
  CallOp call(Function function, mlir::ValueRange inputs);

  /// A new last argument of the kernel.
  mlir::Value append_argument(mlir::Type type);

  /// A variable is a `cubist.local` of one element. `promote-locals` turns it into values.
  mlir::Value variable(mlir::Type type);
  mlir::Value get(mlir::Value variable);
  void set(mlir::Value variable, mlir::Value value);

  /// An `scf.if` without results. A null arm is left out.
  void branch(mlir::Value condition, llvm::function_ref<void()> yes,
              llvm::function_ref<void()> no = nullptr);

 private:
  Kernel kernel_;
  llvm::DenseMap<std::pair<mlir::Type, std::uint64_t>, mlir::Value> constants_;
};

}  // namespace cubist::ir
