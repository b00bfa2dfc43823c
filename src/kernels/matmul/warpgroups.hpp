#pragma once

// The Hopper kernel of `matmul`, and its configuration.

#include "cubist/lang/warpgroup.hpp"
#include "kernels/matmul/output.hpp"

namespace cubist::kernels {

struct WarpgroupPlan {
  /// The operand whose tile a cluster of two cubes loads together, each multicasting its half.
  enum class Multicast { none, a, b };

  int rows;  ///< Of a tile of the output.
  int columns;
  int consumers;  ///< The consumer warpgroups: one or two.
  Multicast multicast = Multicast::none;
  /// Ping-pong: each consumer has tiles of its own, and they take turns on the tensor cores, so
  /// that one's epilogue hides behind the other's main loop. Else they cooperate, each on some rows
  /// of a tile.
  bool is_ping_pong = false;

  /// A narrow tile is one of the transposed output, so that a few rows need not fill wgmma's M of
  /// 64.
  [[nodiscard]] bool transposes() const { return columns < 64; }
  [[nodiscard]] int cluster_rows() const { return multicast == Multicast::b ? 2 : 1; }
  [[nodiscard]] int cluster_columns() const { return multicast == Multicast::a ? 2 : 1; }
  [[nodiscard]] int cluster_size() const { return cluster_rows() * cluster_columns(); }
  [[nodiscard]] int units() const { return warpgroup_dim * (consumers + 1); }
};

/// An operand as TMA reads it. An axis that is broadcast has an extent of 1.
struct TmaOperand {
  Tensor<const Number> matrices;
  Comptime<bool> is_k_major;  ///< Whether K is the last axis, and not the one before.
};

/// The grid has whole clusters, and at most a cube for each multiprocessor. If the plan transposes,
/// `a` and `b` have changed places.
void matmul_warpgroups(TmaOperand a, TmaOperand b, MatmulOutput output, Index depth, Index batches,
                       Comptime<WarpgroupPlan> plan, Comptime<Type> operand,
                       Comptime<bool> stores_by_tma);

}  // namespace cubist::kernels
