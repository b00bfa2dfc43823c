#pragma once

// Attention by single units, straight from global memory. It is right for any finite scores, and
// never reads a masked key or value, so it is the slow path of the tiled algorithms.
//
// Those multiply a masked value by a weight of 0, which gives NaN if it is infinite, and their
// scores may overflow. Each tests its results before it stores them, and recomputes failed rows
// here.

#include "kernels/attention/rules.hpp"

namespace cubist::kernels {

/// Whether a result is finite, and stays so as that type.
Bool is_storable(const F32& result, Type type);

/// `scale` times the dot product of two rows, which are given on the first three axes.
F32 scaled_dot(const Tensor<const Number>& a, Coordinates in_a, const Tensor<const Number>& b,
               Coordinates in_b, const F32& scale, bool is_long = false);

struct DirectAttention {
  /// The results that a unit finds at once.
  static constexpr int usual_columns = 8;

  /// Stores some results of the row at `{batch, head, query}`, from the column `first`.
  void attend(const Coordinates& row, const Index& first, int columns = usual_columns) const;
  /// Stores `count` whole rows, which `units` units share out. This one is `member` among them.
  void attend_rows(const Index& count, const std::function<Coordinates(const Index&)>& row_at,
                   const Index& member, int units) const;

  const Tensor<const Number>& q;
  const Tensor<const Number>& k;
  const Tensor<const Number>& v;
  const Tensor<Number>& out;
  const AttentionRules& rules;
  bool has_long_heads = false;  ///< Whether a score has more terms than one block takes.
};

}  // namespace cubist::kernels
