#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

struct AttentionOptions {
  /// Hides later keys from each query. The last query is at the last key, as it is in a cache.
  bool causal = false;
  /// Multiplies the scores; by default `1 / sqrt(head size)`.
  std::optional<float> scale{};
  /// One of `attention_algorithms`. By default the fastest is found by measuring.
  std::string algorithm{};
};

/// `out = softmax(scale * q * transposed(k)) * v`, in memory that is linear in the lengths.
///
///     q {batch, heads, queries, size}       k {batch, key heads, keys, size}
///     out {batch, heads, queries, size 2}   v {batch, key heads, keys, size 2}
///
/// All four are of `F16`, `BF16` or `F32`, with any strides. Each key head serves a run of
/// `heads / key heads` heads. A query that sees no key gives 0.
CUBIST_API void attention(const Stream& stream, const AnyTensor& q, const AnyTensor& k,
                          const AnyTensor& v, const AnyTensor& out,
                          const AttentionOptions& options = {});

/// The names of the ways in which the stream's device can do that call.
CUBIST_API std::vector<std::string> attention_algorithms(const Stream& stream, const AnyTensor& q,
                                                         const AnyTensor& k, const AnyTensor& v,
                                                         const AnyTensor& out,
                                                         const AttentionOptions& options = {});

}  // namespace cubist::kernels
