#pragma once

// Online softmax, in base 2. A row keeps the running maximum of its scores and the total of its
// weights, `2^(score - maximum)`. When the maximum rises, the total and the output accumulators are
// rescaled.

#include <limits>
#include <numbers>

#include "cubist/cubist.hpp"

namespace cubist::kernels {

// Both are finite, since a shading language may assume that every value is. A masked score is so
// far below the lowest maximum that its weight is 0 even in a row with no other. A row that ends
// with that maximum is left to `DirectAttention`.
inline constexpr float masked_score = -2e38F;
inline constexpr float lowest_maximum = -1e38F;
/// Where options may hide a whole row, the scores that they do not hide are raised to this.
inline constexpr float faintest_score = -1.5e38F;

/// Each rescaling rounds the accumulators. Kernels that promise `F32` precision therefore keep a
/// maximum until a score exceeds it by this, so that what has been rounded often has also faded.
inline constexpr float maximum_slack = 1;

/// `2^(score - maximum)`.
inline F32 weight_of(const F32& score, const F32& maximum) {
  const FastMath approximate({.approximate = true});
  return exp2(score - maximum);
}

/// Raises a row's maximum, and gives the factor that rescales its accumulators.
inline F32 raise_maximum(F32& maximum, const F32& score) {
  const F32 before = maximum;
  maximum = max(maximum, score);
  return weight_of(before, maximum);
}

/// The same, by no less than `maximum_slack`.
inline F32 raise_maximum_lazily(F32& maximum, const F32& score) {
  const F32 before = maximum;
  maximum = select(score - maximum > maximum_slack, score, maximum);
  return weight_of(before, maximum);
}

/// What a row's accumulators are multiplied by at the end.
inline F32 normaliser_of(const F32& total) { return select(total == 0, 0, 1 / total); }

/// The same to 2 ULP. An exact division may be a call, which would make ptxas serialise the wgmmas.
inline F32 quick_normaliser_of(const F32& total) {
  const FastMath quick_division(
      {.ignore_zero_sign = true, .reciprocal = true, .approximate = true});
  return normaliser_of(total);
}

/// From a row's maximum in base 2, and its total.
inline F32 log_sum_exp_of(const F32& maximum, const F32& total) {
  const FastMath approximate({.approximate = true});
  return select(total == 0, -std::numeric_limits<float>::infinity(),
                (maximum + log2(total)) * std::numbers::ln2_v<float>);
}

}  // namespace cubist::kernels
