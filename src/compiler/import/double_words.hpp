#pragma once

#include "compiler/ir/builder.hpp"
#include "trace/record/record.hpp"

namespace cubist::ir {

/// An unsigned integer of 64 bits, in each lane.
struct DoubleWord {
  mlir::Value low;
  mlir::Value high;
};

/// Arithmetic on 64 bits that needs only 32-bit instructions. Unlike an `i64`, it leaves the usual
/// 32-bit code behind wherever ranges show a high word to be 0, and suits every target.
class DoubleWords {
 public:
  DoubleWords(Builder& builder, bool has_int64) : b_(builder), has_int64_(has_int64) {}

  DoubleWord extend(mlir::Value low) { return {low, b_.constant_like(low, 0)}; }
  DoubleWord convert_from(mlir::Value value, Element from);
  mlir::Value convert_to(DoubleWord x, Element to);

  /// An operation up to `Op::shr`, or a saturating one. A shift's count is taken modulo 32. A unary
  /// one ignores `y`. `quick`, if given, is a division's result for operands of one word.
  DoubleWord apply(trace::Op op, DoubleWord x, DoubleWord y, mlir::Value quick = {});
  DoubleWord select(mlir::Value condition, DoubleWord yes, DoubleWord no);
  mlir::Value compare(trace::Op op, DoubleWord x, DoubleWord y);
  /// Of a `range`, in one word that saturates.
  mlir::Value count_trips(DoubleWord start, DoubleWord end, DoubleWord step);

 private:
  using Words = llvm::SmallVector<mlir::Value, 2>;

  mlir::Value word(trace::Op op, mlir::Value x, mlir::Value y);
  mlir::Value word(trace::Op op, mlir::Value x, std::uint64_t y);
  mlir::Value is_below(DoubleWord x, DoubleWord y) { return compare(trace::Op::lt, x, y); }
  mlir::Value join(DoubleWord x);
  DoubleWord split(mlir::Value whole);
  Words unless_wide(mlir::Value high, llvm::function_ref<Words()> narrow,
                    llvm::function_ref<Words()> wide);
  DoubleWord divide(trace::Op op, DoubleWord x, DoubleWord y, mlir::Value quick);
  DoubleWord divide_bit_by_bit(trace::Op op, DoubleWord x, DoubleWord y);
  mlir::Value round_to_float(DoubleWord x, Element to);

  Builder& b_;
  bool has_int64_;
};

}  // namespace cubist::ir
