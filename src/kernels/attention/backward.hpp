#pragma once

// The backward pass of attention, as in FlashAttention-2 but without atomics. With weights P and
// the gradient dO of the output, the gradient of the scores is dS = P * (dO Vᵀ - delta), where
// delta is the sum of each row of dO * O. Then dQ = dS K, dK = dSᵀ Q and dV = Pᵀ dO.
//
// One pass keeps queries and streams keys, and the other the reverse. They are the same algorithm
// with the roles exchanged, so each speaks of its *own* side and the *other*.

#include "kernels/attention/blocks.hpp"

namespace cubist::kernels {

struct BackwardProblem {
  AttentionProblem forward;  ///< With `q`, `k` and `v` in aligned rows.
  AttentionGradients gradients;
  AnyTensor log_sums;  ///< The log-sum-exp, or 0 where it is not finite. Its rows are aligned.
  AnyTensor deltas;
  std::optional<AnyTensor> factors{};  ///< Of each row's weights, if the rules change scores.
  bool keeps_keys = false;             ///< Which pass it is.
};

/// Two tensors of one side: Q and dO, or K and V.
struct BackwardSide {
  TiledTensor<const Number> scored;
  TiledTensor<const Number> valued;
};

/// A kernel's parameter.
struct BackwardPass {
  /// It makes the gradients of those of the own side's tensors that are asked for. dO has none.
  static BackwardPass of(const BackwardProblem& problem, bool of_scored, bool of_valued);

  /// The weight of a pair that exists, and the factor of its dS.
  struct Weight {
    F32 value;
    F32 slope;  ///< That of the score function.
  };
  /// `score` is scaled.
  [[nodiscard]] Weight weigh(const Sequence& sequence, const F32& score, const F32& log_sum,
                             const Index& head, const Index& query, const Index& key) const;

  /// The slow path, in which single units find `count` of the own side's rows from `first`, and
  /// never read what is hidden. This unit is `member` of the `units` that share them out.
  void find_directly(const Index& batch, const Index& own_head, const Index& first,
                     const Index& count, const Index& member, int units) const;

  BackwardSide own;
  BackwardSide other;
  std::optional<TiledTensor<Number>> scored_gradient;
  std::optional<TiledTensor<Number>> valued_gradient;
  std::optional<Tensor<Number>> bias_gradient;
  TiledTensor<const F32> log_sums;
  TiledTensor<const F32> deltas;
  std::optional<TiledTensor<const F32>> factors;
  AttentionRules rules;
  ScoreFunction score_derivative;
  Divisor group;
  Comptime<bool> keeps_keys;
};

using BackwardCandidates = Candidates<BackwardProblem>;

void add_backward_tile_candidates(const AttentionProblem& problem, bool keeps_keys,
                                  const DeviceProperties& device, BackwardCandidates& candidates);
void run_backward_directly(const Stream& stream, const BackwardProblem& problem);

}  // namespace cubist::kernels
