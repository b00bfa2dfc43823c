#pragma once

// The kernel behind `offer_warpgroup_matmul`.

#include "kernels/matmul/output.hpp"

namespace cubist::kernels {

struct WarpgroupPlan {
  /// Which factor's tile a pair of cubes loads together, each sending its half to both.
  enum class Pairs { none, share_a, share_b };

  int rows;  ///< Of a tile of the output.
  int columns;
  int consumers;  ///< The warpgroups that multiply: one or two.
  Pairs pairs = Pairs::none;
  /// Whether they have tiles of their own, and take turns on the tensor cores, so that one's
  /// epilogue hides behind the other's products. Else each has some rows of every tile.
  bool take_turns = false;

  /// A narrow tile is one of the transposed output, so that a few rows need not fill 64.
  [[nodiscard]] bool transposes() const { return columns < 64; }
  [[nodiscard]] int cluster_rows() const { return pairs == Pairs::share_b ? 2 : 1; }
  [[nodiscard]] int cluster_columns() const { return pairs == Pairs::share_a ? 2 : 1; }
  [[nodiscard]] int cluster_size() const { return cluster_rows() * cluster_columns(); }
  [[nodiscard]] int units() const { return 128 * (consumers + 1); }
};

/// A factor as box copies read it. An axis that is broadcast has an extent of 1.
struct BoxFactor {
  Tensor<const Number> matrices;
  Comptime<bool> depth_is_last;  ///< Else the summed axis is the one before.
};

/// The grid has whole clusters, and at most a cube for each multiprocessor. If the plan transposes,
/// `a` and `b` have changed places.
void matmul_warpgroups(BoxFactor a, BoxFactor b, MatmulOutput output, Index depth, Index batches,
                       Comptime<WarpgroupPlan> plan, Comptime<Type> factor,
                       Comptime<bool> stores_boxes);

}  // namespace cubist::kernels
