#pragma once

/// @file
/// Fused attention in the manner of FlashAttention, with online softmax, and its gradients.

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "cubist/lang/function.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// Changes a scaled score before the softmax, like FlexAttention's `score_mod`.
using ScoreFunction = Function<F32(F32 score, Index batch, Index head, Index query, Index key)>;

/// Whether a query sees a key, like FlexAttention's `mask_mod`. Each call of `attention` evaluates
/// it for all its arguments, and then skips the blocks that it hides. So leave out those arguments
/// that it does not need.
class MaskFunction {
 public:
  /// Hides nothing.
  MaskFunction() = default;

  /// From what a `Function` takes. It gives a `Bool` for the `Index`es `(query, key)`,
  /// `(batch, query, key)` or `(batch, head, query, key)`.
  template <class Functor>
    requires(!std::is_same_v<Functor, MaskFunction> &&
             (std::is_class_v<Functor> || std::is_function_v<std::remove_pointer_t<Functor>>))
  MaskFunction(Functor functor)
      : function(of_four(detail::as_parameter(functor))), arguments(count_for<Functor>) {}

  Function<Bool(Index batch, Index head, Index query, Index key)> function;  ///< With all four.
  int arguments = 0;  ///< How many the functor takes.

 private:
  template <class Functor>
  static constexpr int count_for = std::is_invocable_v<const Functor&, Index, Index>          ? 2
                                   : std::is_invocable_v<const Functor&, Index, Index, Index> ? 3
                                                                                              : 4;
  template <class Functor>
  struct OfFour {
    Functor functor;

    Bool operator()(const Index& batch, const Index& head, const Index& query,
                    const Index& key) const {
      if constexpr (count_for<Functor> == 2) {
        return functor(query, key);
      } else if constexpr (count_for<Functor> == 3) {
        return functor(batch, query, key);
      } else {
        return functor(batch, head, query, key);
      }
    }
  };
  template <class Functor>
  static OfFour<Functor> of_four(const Functor& functor) {
    return {functor};
  }
};

/// For `attention` and `attention_backward`. A query sees the keys that no option hides.
struct AttentionOptions {
  /// A causal mask, aligned to the bottom right: the last query is at the last key, as in decoding
  /// with a KV cache.
  bool causal = false;
  /// Multiplies the scores; by default `1 / sqrt(head size)`.
  std::optional<float> scale{};
  /// One of `attention_algorithms`. By default it is autotuned.
  std::string algorithm{};

  /// Of `Bool`, and broadcast to `{batch, heads, queries, keys}`. False hides a key.
  std::optional<AnyTensor> mask{};
  MaskFunction mask_function{};    ///< The same as a function.
  ScoreFunction score_function{};  ///< Runs after the scale, and before the bias.
  /// Of floats, broadcast as `mask` is, and added to the scores. -infinity hides a key.
  std::optional<AnyTensor> bias{};

  /// @{
  /// Integers of shape `{batch}`: how many of each sequence's keys, or queries, are in use. They
  /// are read on the device, so one graph serves a growing, ragged batch. `causal` aligns the last
  /// of each. The other queries give 0.
  std::optional<AnyTensor> key_lengths{};
  std::optional<AnyTensor> query_lengths{};
  /// @}
  /// Integers of shape `{batch, pages of a sequence}`, for a paged cache. `k` and `v` then have the
  /// shape `{pages, KV heads, page size, head size}`.
  std::optional<AnyTensor> page_table{};
  /// @{
  /// What the keys and the values are multiplied by, as for a cache of 8-bit floats.
  float key_scale = 1;
  float value_scale = 1;
  /// @}

  /// An output of `F32 {batch, heads, queries}`: the natural logarithm of each softmax's
  /// denominator, or -infinity for a query that sees no key. `attention_backward` reads it.
  std::optional<AnyTensor> log_sum_exp{};
};

/// Scaled dot-product attention, `out = softmax(scale * q * transposed(k)) * v`, in memory
/// that is linear in the lengths.
///
///     q   {batch, heads, queries, head size}    k {batch, KV heads, keys, head size}
///     out {batch, heads, queries, value size}   v {batch, KV heads, keys, value size}
///
/// All four are of `F16`, `BF16` or `F32`, with any strides; `k` and `v` may also be of one 8-bit
/// float. With fewer KV heads it is grouped-query attention (GQA, or MQA with one): each serves a
/// run of `heads / KV heads` heads. A query that sees no key gives 0. Head sizes over 256 are slow.
CUBIST_API void attention(const Stream& stream, const AnyTensor& q, const AnyTensor& k,
                          const AnyTensor& v, const AnyTensor& out,
                          const AttentionOptions& options = {});

/// The algorithms with which the stream's device can do that call, by name.
CUBIST_API std::vector<std::string> attention_algorithms(const Stream& stream, const AnyTensor& q,
                                                         const AnyTensor& k, const AnyTensor& v,
                                                         const AnyTensor& out,
                                                         const AttentionOptions& options = {});

/// For `attention_backward`. Each gradient has the shape of its tensor, and any float type unless
/// this says otherwise.
struct AttentionGradients {
  AnyTensor out;  ///< The input, of the type of `q`.
  /// @{
  /// The outputs.
  AnyTensor q;
  AnyTensor k;
  AnyTensor v;
  /// @}
  /// An output of shape `{batch, heads, queries, keys}`. For a bias that was broadcast, `reduce`
  /// it.
  std::optional<AnyTensor> bias{};
  /// The derivative of the options' `score_function` by its score, if there is one.
  ScoreFunction score_derivative{};
};

/// The gradients of a call of `attention`, given its tensors and its options, which include a
/// `log_sum_exp`. It recomputes the weights, and is deterministic. It takes no paged or 8-bit
/// cache, and no `value_scale`.
CUBIST_API void attention_backward(const Stream& stream, const AnyTensor& q, const AnyTensor& k,
                                   const AnyTensor& v, const AnyTensor& out,
                                   const AttentionGradients& gradients,
                                   const AttentionOptions& options);

/// The names that `attention_backward` takes for `algorithm`.
CUBIST_API std::vector<std::string> attention_backward_algorithms(
    const Stream& stream, const AnyTensor& q, const AnyTensor& k, const AnyTensor& v,
    const AnyTensor& out, const AttentionOptions& options);

}  // namespace cubist::kernels
