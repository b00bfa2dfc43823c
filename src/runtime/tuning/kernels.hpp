#pragma once

// The tuner's own kernels.

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::runtime {

struct Difference {
  /// Between two elements. Infinite if they differ and are not both finite floats.
  double largest = 0;
  double largest_expected = 0;  ///< The largest finite magnitude of a float.
};

/// Compares two tensors of one type and shape on their device, and waits. NaN equals NaN.
Difference difference_between(const Stream& stream, const AnyTensor& expected,
                              const AnyTensor& found);

/// Keeps a GPU busy for about a tenth of a millisecond. What is queued meanwhile then runs without
/// gaps, so that its time is the device's and not the host's.
void hold_back(const Stream& stream);

}  // namespace cubist::runtime
