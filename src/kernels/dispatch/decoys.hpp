#pragma once

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// For a tuner's callback. In a warm-up or a capture, its trials read zeros in place of the user's
/// integers, and so would time no work. There this gives a tensor like `counts` of `first`,
/// `first + step` and so on, as far as its type goes; elsewhere `counts` itself.
AnyTensor realistic_counts(const Stream& stream, const AnyTensor& counts, std::uint64_t first,
                           std::uint64_t step = 0);

}  // namespace cubist::kernels
