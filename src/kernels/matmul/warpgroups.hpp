#pragma once

// The Hopper kernel of `matmul`, and its configuration.

#include "cubist/lang/warpgroup.hpp"
#include "kernels/matmul/output.hpp"

namespace cubist::kernels {

struct WarpgroupPlan {
  /// The operand whose tile a cluster of two cubes loads together, each multicasting its half.
  enum class Multicast { none, a, b };

  /// The K of a stage: one span of the 128-byte swizzle.
  static constexpr int depth_bytes = 128;

  int rows;  ///< Of a tile of the output.
  int columns;
  int consumers;  ///< The consumer warpgroups: one or two.
  Multicast multicast = Multicast::none;
  /// Ping-pong: each consumer has tiles of its own, and they take turns on the tensor cores, so
  /// that one's epilogue hides behind the other's main loop. Else they cooperate, each on some rows
  /// of a tile.
  bool is_ping_pong = false;
  /// Whether its tiles are of the transposed output. A few rows then need not fill wgmma's M of 64,
  /// since its N may be any multiple of 16.
  bool transposes = false;
  /// Split-K within a cluster, whose cubes reduce their sums through distributed shared memory.
  /// Such a cluster has one tile, and no multicast.
  int parts = 1;

  /// Whether a tile's rows are whole strips of a `BoxWriter`.
  [[nodiscard]] bool fills_strips() const { return !transposes && columns >= 64 && parts == 1; }
  [[nodiscard]] int cluster_rows() const { return multicast == Multicast::b ? 2 : 1; }
  [[nodiscard]] int cluster_columns() const { return multicast == Multicast::a ? 2 : 1; }
  [[nodiscard]] int cluster_size() const { return cluster_rows() * cluster_columns() * parts; }
  [[nodiscard]] int units() const { return warpgroup_dim * (consumers + 1); }
};

/// An operand as TMA reads it. An axis that is broadcast has an extent of 1.
struct TmaOperand {
  Tensor<const Number> matrices;
  Comptime<bool> is_k_major;  ///< Whether K is the last axis, and not the one before.
};

/// The grid has whole clusters, and at most a cube for each multiprocessor. If the plan transposes,
/// `a` and `b` have changed places. If the output has one more batch axis than they do, that counts
/// the parts of split-K. `depth` is the length of one part, here or in the plan.
void matmul_warpgroups(TmaOperand a, TmaOperand b, MatmulOutput output, Index depth, Index batches,
                       Comptime<WarpgroupPlan> plan, Comptime<Type> operand,
                       Comptime<bool> stores_by_tma);

}  // namespace cubist::kernels
