#pragma once

/// @file
/// Fused attention in the manner of FlashAttention, with online softmax. Forward only.

#include <optional>
#include <string>
#include <vector>

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// For `attention`.
struct AttentionOptions {
  /// A causal mask, aligned to the bottom right: the last query is at the last key, as in decoding
  /// with a KV cache.
  bool causal = false;
  /// Multiplies the scores; by default `1 / sqrt(head size)`.
  std::optional<float> scale{};
  /// One of `attention_algorithms`. By default it is autotuned.
  std::string algorithm{};
};

/// Scaled dot-product attention, `out = softmax(scale * q * transposed(k)) * v`, in memory
/// that is linear in the lengths.
///
///     q   {batch, heads, queries, head size}    k {batch, KV heads, keys, head size}
///     out {batch, heads, queries, value size}   v {batch, KV heads, keys, value size}
///
/// All four are of `F16`, `BF16` or `F32`, with any strides. With fewer KV heads it is
/// grouped-query attention (GQA, or MQA with one): each serves a run of `heads / KV heads` heads.
/// A query that sees no key gives 0. Head sizes over 256 are slow.
CUBIST_API void attention(const Stream& stream, const AnyTensor& q, const AnyTensor& k,
                          const AnyTensor& v, const AnyTensor& out,
                          const AttentionOptions& options = {});

/// The algorithms with which the stream's device can do that call, by name.
CUBIST_API std::vector<std::string> attention_algorithms(const Stream& stream, const AnyTensor& q,
                                                         const AnyTensor& k, const AnyTensor& v,
                                                         const AnyTensor& out,
                                                         const AttentionOptions& options = {});

}  // namespace cubist::kernels
