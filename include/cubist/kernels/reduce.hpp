#pragma once

// Reductions and scans. They give the same bits from run to run.

#include <vector>

#include "cubist/lang/function.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// The built-in ways to combine elements.
enum class Reduction {
  sum,
  product,
  min,     ///< NaN if an element is.
  max,     ///< NaN if an element is.
  mean,    ///< The output holds floats.
  argmin,  ///< The position of the first NaN, or else of the first of the least elements.
  argmax,
};

/// Your own way to combine two values, which must be associative.
struct Operator {
  Function<Number(Number, Number)> combine;
  /// A host number that changes nothing. Elements are combined in its type, which must hold them.
  Number identity;
};

struct ReduceOptions {
  /// The axes to reduce, where -1 is the last; none stands for all. Over several axes, a position
  /// is counted with the last of them running fastest.
  std::vector<int> axes{};
};

/// The output has the input's shape without the reduced axes, or with 1 for each of them.
CUBIST_API void reduce(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                       Reduction reduction, const ReduceOptions& options = {});
/// The operator must also be commutative.
CUBIST_API void reduce(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                       const Operator& reduction, const ReduceOptions& options = {});

struct ScanOptions {
  int axis = -1;
  bool exclusive = false;  ///< Whether an element is left out of its own result.
};

/// Running sums, products, minima or maxima along an axis. The output has the input's shape.
CUBIST_API void scan(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                     Reduction reduction = Reduction::sum, const ScanOptions& options = {});
CUBIST_API void scan(const Stream& stream, const AnyTensor& input, const AnyTensor& output,
                     const Operator& reduction, const ScanOptions& options = {});

}  // namespace cubist::kernels
