#pragma once

/// @file
/// Thread block clusters, and their distributed shared memory.

#include <type_traits>

#include "cubist/lang/barriers.hpp"

namespace cubist {

/// A thread block cluster: cubes that run at the same time, and reach each other's shared memory.
/// They are those whose `cube_pos_x() / size` is the same. Needs `Support::clusters`.
///
/// A cube may be reached only after a first `sync()`, and must not end while another may still
/// reach it.
class CUBIST_API Cluster {
 public:
  /// `__cluster_dims__`: from 1 to 8 cubes, which must divide the grid's extent along x. A kernel
  /// has one size.
  explicit Cluster(int size, Location where = Location::current());

  /// The cubes in the cluster.
  [[nodiscard]] int size() const { return size_; }
  /// This cube's position in its cluster: `cluster.block_rank()`.
  [[nodiscard]] Index rank(Location where = Location::current()) const;

  /// `barrier.cluster`: waits for all units of the cluster, and orders all their accesses.
  void sync(Location where = Location::current()) const;

  /// A remote arrival at the mbarrier of the cube `rank`. It tells that cube that this unit has
  /// finished reading; to make stores visible, use `sync()`.
  void arrive(const TransactionBarrier& barrier, const detail::Subscript& rank) const;

  /// @{
  /// Distributed shared memory (DSMEM): an element of a shared array, as the cube `rank` has it.
  /// `cluster.load(sums[i], 1)`, `cluster.store(sums[i], 1, x)`.
  template <DeviceValue V>
  [[nodiscard]] V load(const V& element, const detail::Subscript& rank) const {
    return detail::Access::wrap<V>(detail::record(detail::Op::remote_load, element.type(),
                                                  {detail::operand(element, rank.where), rank}, 0,
                                                  rank.where));
  }
  template <DeviceValue V>
  void store(V& element, const detail::Subscript& rank,
             const detail::In<std::type_identity_t<V>>& value) const {
    const detail::Operand stored{detail::make(element.type(), value), rank.where};
    detail::record(detail::Op::remote_store, {},
                   {detail::operand(element, rank.where), rank, stored}, 0, rank.where);
  }
  /// @}

 private:
  int size_;
};

}  // namespace cubist
