#pragma once

#include "cubist/lang/cluster.hpp"
#include "kernels/matmul/warpgroups.hpp"

namespace cubist::kernels {

/// The reduction of split-K within a cluster. Each cube puts its sums for a tile into its shared
/// memory, and then adds up a share of the tile from all of them, in the order of their ranks.
class ClusterSums {
 public:
  ClusterSums(const WarpgroupPlan& plan, Type sum);
  static int bytes_for(const WarpgroupPlan& plan);

  /// For a consumer warpgroup: the rows of the plan's tile from `first_row`.
  void put(const WarpgroupMatrix<Number>& sums, const Index& first_row) const;
  /// For every unit of the cluster, with the epilogue. The position is that of the plan's tile.
  void reduce(const MatmulOutput& output, const Index& batch, const Index& row,
              const Index& column) const;

 private:
  WarpgroupPlan plan_;
  Cluster cluster_;
  Slice<Number> sums_;  ///< In the output's orientation, with padded rows.
};

}  // namespace cubist::kernels
