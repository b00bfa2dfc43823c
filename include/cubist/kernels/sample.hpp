#pragma once

/// @file
/// Sampling a language model's next token, on the device.

#include <cstdint>

#include "cubist/kernels/random.hpp"

namespace cubist::kernels {

/// For `sample`. They apply in this order.
struct SampleOptions {
  float temperature = 1;    ///< Divides the logits. 0 takes the first of the greatest.
  std::uint64_t top_k = 0;  ///< Keeps so many of the greatest logits; 0 keeps all.
  /// Nucleus sampling: keeps the fewest of those whose share of the probability is at least this.
  float top_p = 1;
};

/// @{
/// Draws `tokens {...}`, of any integer type, from the softmax of `logits {..., vocabulary}`. A
/// logit of -infinity is never drawn, unless all are that. A `RandomSource` is given back, advanced
/// by the numbers that were drawn.
CUBIST_API RandomSource sample(const Stream& stream, const RandomSource& source,
                               const AnyTensor& logits, const AnyTensor& tokens,
                               const SampleOptions& options = {});
CUBIST_API void sample(const Stream& stream, const DeviceRandomSource& source,
                       const AnyTensor& logits, const AnyTensor& tokens,
                       const SampleOptions& options = {});
/// @}

}  // namespace cubist::kernels
