#pragma once

/// @file
/// Histograms, as in `numpy.histogram` and `numpy.bincount`.

#include <optional>

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// A range of values.
struct Interval {
  /// @{
  /// Its ends, which both belong to it.
  double low = 0;
  double high = 0;
  /// @}
};

/// For `histogram`.
struct HistogramOptions {
  /// Divided into equal bins. Each holds its lower edge, and the last also its upper one.
  /// Without it the input holds integers, and each is the number of its bin.
  std::optional<Interval> range{};
  /// Makes one histogram for each line along this axis, instead of one of all elements.
  std::optional<int> axis{};
};

/// Counts the elements in each bin, and ignores those in none. `counts` has one axis of bins; or,
/// with an axis, the input's shape but for the bins along that. A count that overflows its type is
/// an error at the next read or sync.
CUBIST_API void histogram(const Stream& stream, const AnyTensor& input, const AnyTensor& counts,
                          const HistogramOptions& options = {});

}  // namespace cubist::kernels
