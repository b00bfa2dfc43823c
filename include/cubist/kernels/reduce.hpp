#pragma once

/// @file
/// Device-wide reductions and scans, like `cub::DeviceReduce` and `cub::DeviceScan`. They are
/// deterministic: they give the same bits from run to run.

#include <vector>

#include "cubist/lang/function.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// The built-in ways to combine elements.
enum class Reduction {
  sum,      ///< Of floats, pairwise and with Kahan's compensation. 0 for no elements.
  product,  ///< 1 for no elements.
  min,      ///< NaN if an element is.
  max,      ///< NaN if an element is.
  mean,     ///< The output holds floats.
  argmin,   ///< The position of the first NaN, or else of the first of the least elements.
  argmax,   ///< The same for the greatest.
};

/// Your own way to combine two values, which must be associative.
struct Operator {
  Function<Number(Number, Number)> combine;  ///< Such as `[](U32 a, U32 b) { return a & b; }`.
  /// A host number that changes nothing. Elements are combined in its type, which must hold them.
  Number identity;
};

/// For `reduce`.
struct ReduceOptions {
  /// The axes to reduce, where -1 is the last; none stands for all. Over several axes, a position
  /// is counted with the last of them running fastest.
  std::vector<int> axes{};
};

/// Reduces some axes, or all. The output has the input's shape without them, or with 1 for each of
/// them.
CUBIST_API void reduce(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                       Reduction reduction, const ReduceOptions& options = {});
/// The same with your own operator, which must also be commutative.
CUBIST_API void reduce(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                       const Operator& reduction, const ReduceOptions& options = {});

/// For `scan`.
struct ScanOptions {
  int axis = -1;           ///< The axis to scan along; -1 is the last.
  bool exclusive = false;  ///< Whether an element is left out of its own result.
  bool reverse = false;    ///< Whether it runs from the last element to the first.
};

/// Prefix sums, products, minima or maxima along an axis, or those of your own operator. The output
/// has the input's shape.
CUBIST_API void scan(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                     Reduction reduction = Reduction::sum, const ScanOptions& options = {});
CUBIST_API void scan(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                     const Operator& reduction, const ScanOptions& options = {});

}  // namespace cubist::kernels
