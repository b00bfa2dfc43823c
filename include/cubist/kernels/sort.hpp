#pragma once

/// @file
/// Stable sorts along one axis, for keys of any type, like `cub::DeviceRadixSort`. NaN is above
/// every number, and the two zeros are equal. All the tensors of a call have one shape.

#include <optional>

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// For `sort`, `sort_pairs` and `argsort`.
struct SortOptions {
  int axis = -1;            ///< The axis to sort along; -1 is the last.
  bool descending = false;  ///< Equal keys still keep their order.
  /// For a segmented sort of a tensor with one axis: integers that rise from 0 to its size, between
  /// which each segment is sorted by itself. `argsort` still counts from the tensor's start. Wrong
  /// offsets are an error at the next read or sync.
  std::optional<AnyTensor> offsets{};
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

/// For `top_k`.
struct TopKOptions {
  int axis = -1;        ///< The axis to choose along; -1 is the last.
  bool largest = true;  ///< Or else the least.
};

/// The first `k` of each line as a sort would order them, and their positions. `k` is the extent of
/// both outputs along the axis. It is fastest for up to 128.
CUBIST_API void top_k(const Stream& stream, const AnyTensor& input, const AnyTensor& values,
                      const AnyTensor& positions, const TopKOptions& options = {});

}  // namespace cubist::kernels
