#pragma once

// Batches of matrices whose rows, or whose columns, can be read with 16-byte vector loads.

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// A view with the last two axes exchanged.
AnyTensor transposed(const AnyTensor& matrices);

/// Whether the stride down a column is shorter than that along a row.
bool is_column_major(const AnyTensor& matrices);

/// Whether each row is contiguous, and starts and ends at a multiple of 16 bytes.
bool has_aligned_rows(const AnyTensor& matrices);

/// The tensor itself if it has aligned rows, and else a copy whose rows are padded with zeros. A
/// broadcast batch axis stays broadcast.
AnyTensor with_aligned_rows(const Stream& stream, const AnyTensor& matrices);

/// The part of a tuning key that stands for the strides and the alignment.
int layout_class(const AnyTensor& matrices);

}  // namespace cubist::kernels
