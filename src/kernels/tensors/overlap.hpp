#pragma once

// Exact aliasing tests for strided tensors. Their address ranges alone do not tell: the members of
// an array of structs interleave, and never meet.

#include "cubist/runtime/any_tensor.hpp"

namespace cubist::kernels {

/// Whether two positions of the tensor are one element.
bool overlaps_itself(const AnyTensor& tensor);

/// Whether an element of one has a byte in common with an element of the other.
bool share_memory(const AnyTensor& a, const AnyTensor& b);

}  // namespace cubist::kernels
