#pragma once

// A softmax that takes its scores a few at a time.

#include "cubist/cubist.hpp"

namespace cubist::kernels {

// Both are finite, since a shading language may assume that every value is. A hidden score is so
// far below the lowest maximum that its weight is 0 even in a row with no other.
inline constexpr float hidden_score = -2e38F;
inline constexpr float lowest_maximum = -1e38F;

/// `2^(score - maximum)`.
inline F32 weight_of(const F32& score, const F32& maximum) {
  const FastMath approximate({.approximate = true});
  return exp2(score - maximum);
}

/// Raises a row's maximum, and gives the factor that brings its earlier sums up to date.
inline F32 raise_maximum(F32& maximum, const F32& score) {
  const F32 before = maximum;
  maximum = max(maximum, score);
  return weight_of(before, maximum);
}

/// What a row's weighted sums are multiplied by at the end.
inline F32 normaliser_of(const F32& total) { return select(total == 0, 0, 1 / total); }

/// How many keys a query sees.
inline Index visible_keys(const Index& query, const Index& queries, const Index& keys,
                          bool causal) {
  return causal ? keys - min(queries - 1 - query, keys) : keys;
}

}  // namespace cubist::kernels
