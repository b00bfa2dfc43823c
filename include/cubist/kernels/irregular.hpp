#pragma once

/// @file
/// Data whose sizes are known only on the device: stream compaction, runs of equal keys, segmented
/// reductions and sparse matrices. Tensors have one axis, and any stride. Results are
/// deterministic.
///
/// An output that is too short, offsets that fall or leave their tensor, and a column that is out
/// of range are errors at the next read or sync.

#include <optional>

#include "cubist/kernels/reduce.hpp"

namespace cubist::kernels {

/// Copies the values whose flag is not 0 to the start of the output, in their order, like
/// `cub::DeviceSelect::Flagged`. `count` is one integer, which gets their number.
CUBIST_API void compact(const Stream& stream, const AnyTensor& values, const AnyTensor& flags,
                        const AnyTensor& output, const AnyTensor& count);

/// The same for the flags' positions, by which `gather` can then pick whole rows.
CUBIST_API void nonzero(const Stream& stream, const AnyTensor& flags, const AnyTensor& positions,
                        const AnyTensor& count);

/// For `unique`.
struct UniqueOptions {
  /// An output of integers, one longer than the other: where each run starts. The rest become the
  /// keys' size, so that it suits `segmented_reduce`, and neighbours differ by the runs' lengths.
  std::optional<AnyTensor> offsets{};
};

/// The first key of each run of equal ones, as `std::unique`; sort them first to drop all repeats.
/// NaN equals NaN.
CUBIST_API void unique(const Stream& stream, const AnyTensor& keys, const AnyTensor& output,
                       const AnyTensor& count, const UniqueOptions& options = {});

/// @{
/// `output[s]` is the reduction of the values from `offsets[s]` up to `offsets[s + 1]`, with the
/// types and the accuracy of `reduce`, but not `argmin` or `argmax`. Its time does not depend on
/// the segments' lengths.
CUBIST_API void segmented_reduce(const Stream& stream, const AnyTensor& values,
                                 const AnyTensor& offsets, const AnyTensor& output,
                                 Reduction reduction);
CUBIST_API void segmented_reduce(const Stream& stream, const AnyTensor& values,
                                 const AnyTensor& offsets, const AnyTensor& output,
                                 const Operator& reduction);
/// @}

/// A sparse matrix in compressed rows.
struct CsrMatrix {
  AnyTensor
      row_offsets;  ///< Integers, one more than there are rows: where each starts in the other two.
  AnyTensor columns;  ///< Integers, in any order within a row.
  AnyTensor values;   ///< Floats, one for each of those.
};

/// For `spmv`.
struct SpmvOptions {
  double alpha = 1;  ///< Multiplies the product.
  double beta = 0;   ///< Multiplies the old `y`, which is not read if this is 0.
};

/// `y = alpha * matrix * x + beta * y`, in `F64` if any tensor holds that, and else in `F32`.
CUBIST_API void spmv(const Stream& stream, const CsrMatrix& matrix, const AnyTensor& x,
                     const AnyTensor& y, const SpmvOptions& options = {});

}  // namespace cubist::kernels
