#pragma once

/// @file
/// Stable sorts along one axis, for keys of any type, like `cub::DeviceRadixSort`. NaN is above
/// every number, and the two zeros are equal. All the tensors of a call have one shape.

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// For `sort`, `sort_pairs` and `argsort`.
struct SortOptions {
  int axis = -1;            ///< The axis to sort along; -1 is the last.
  bool descending = false;  ///< Equal keys still keep their order.
};

/// Sorts each line along the axis. The output may be the input.
CUBIST_API void sort(const Stream& stream, const AnyTensor& keys, const AnyTensor& sorted_keys,
                     const SortOptions& options = {});

/// A key-value sort: each value, of any type, moves with its key.
CUBIST_API void sort_pairs(const Stream& stream, const AnyTensor& keys, const AnyTensor& values,
                           const AnyTensor& sorted_keys, const AnyTensor& sorted_values,
                           const SortOptions& options = {});

/// The positions along the axis from which the sorted keys would come, as any integer type.
CUBIST_API void argsort(const Stream& stream, const AnyTensor& keys, const AnyTensor& positions,
                        const SortOptions& options = {});

}  // namespace cubist::kernels
