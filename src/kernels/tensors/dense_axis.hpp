#pragma once

// Stacks of matrices whose rows, or whose columns, can be read in vectors of 16 bytes.

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// The same stack, with its last two axes exchanged.
AnyTensor transposed(const AnyTensor& matrices);

/// Whether neighbours in a column are nearer to each other than those in a row.
bool is_column_major(const AnyTensor& matrices);

/// Whether each row is dense, and starts and ends at a multiple of 16 bytes.
bool has_aligned_rows(const AnyTensor& matrices);

/// The stack itself if it has aligned rows. Else a copy that has, whose rows are longer by the
/// zeros that this takes. An axis that repeats one matrix is not copied out.
AnyTensor with_aligned_rows(const Stream& stream, const AnyTensor& matrices);

/// What of a stack's strides and address may decide between algorithms, for a tuning key.
int layout_class(const AnyTensor& matrices);

}  // namespace cubist::kernels
