// Thread block clusters.

#include "cubist/lang/cluster.hpp"

#include <algorithm>
#include <string>

#include "cubist/lang/position.hpp"

namespace cubist {

using detail::Op;
using detail::record;

Cluster::Cluster(int size, Location where) : size_(std::clamp(size, 1, 8)) {
  if (size != size_) {
    detail::reject(where, "a cluster has from 1 to 8 cubes, not " + std::to_string(size));
  }
  record(Op::cluster, {}, {}, size_, where);
}

Index Cluster::rank(Location where) const { return cube_pos_x(where) % size_; }

// NOLINTBEGIN(readability-convert-member-functions-to-static): they need a cluster to be declared
void Cluster::sync(Location where) const { record(Op::cluster_barrier, {}, {}, 0, where); }

void Cluster::arrive(const TransactionBarrier& barrier, const detail::Subscript& rank) const {
  record(Op::remote_arrive, {}, {{detail::Access::handle(barrier), rank.where}, rank}, 0,
         rank.where);
}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace cubist
