#pragma once

// Code that finds, once for a loop or a cube, between which bounds an integer stays in all of it.

#include <functional>
#include <optional>

#include <llvm/ADT/DenseMap.h>

#include "compiler/ir/builder.hpp"

namespace cubist::passes {

/// The values from `base` to `base + extent`, wrapping.
struct Span {
  mlir::Value base;
  mlir::Value extent{};  ///< An `i64` that saturates at 2^31; null for a single value.
};

class Spans {
 public:
  /// The code goes to the builder's position. `is_known` says whether a value is the same
  /// throughout, and can be used there.
  Spans(ir::Builder& builder, std::function<bool(mlir::Value)> is_known)
      : b_(builder), is_known_(std::move(is_known)) {}

  /// Nothing, unless the value follows simply from known ones, positions and loops' counters.
  std::optional<Span> of(mlir::Value value, int depth = 0);
  /// From now on `value` counts as `same`.
  void equate(mlir::Value value, mlir::Value same) {
    const std::optional<Span> span = of(same);
    found_[value] = span;
  }
  /// A condition under which the predicate, which is not `eq`, holds of all the span and `bound`.
  mlir::Value always(ir::Builder::Predicate predicate, Span span, mlir::Value bound);

 private:
  std::optional<Span> derive(mlir::Operation* op, int depth);
  std::optional<Span> of_counter(mlir::BlockArgument counter, int depth);
  std::optional<Span> of_tested(mlir::BlockArgument counter, mlir::scf::WhileOp loop, int depth);
  std::optional<Span> of_clamp(mlir::Operation* op, int depth);
  Span up_to(mlir::Value like, std::uint64_t greatest);
  mlir::Value to_extent(mlir::Value value);
  mlir::Value sum(mlir::Value a, mlir::Value b);
  std::optional<Span> scaled(Span span, mlir::Value factor);

  ir::Builder& b_;
  std::function<bool(mlir::Value)> is_known_;
  llvm::DenseMap<mlir::Value, std::optional<Span>> found_;
};

inline bool is_unit_position(mlir::Operation* op) {
  auto position = llvm::dyn_cast_if_present<ir::PositionOp>(op);
  return position && position.getWhich() == ir::Coordinate::unit;
}

/// The greatest integer of a value's type.
mlir::Value greatest_like(ir::Builder& builder, mlir::Value like, bool is_signed);

}  // namespace cubist::passes
