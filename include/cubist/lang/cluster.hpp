#pragma once

#include <type_traits>

#include "cubist/lang/barriers.hpp"

namespace cubist {

/// Cubes that run at the same time, and reach each other's shared memory: those whose
/// `cube_pos_x() / size` is the same. Needs `Support::clusters`.
///
/// A cube may be reached only after a first `sync()`, and must not end while another may still
/// reach it.
class CUBIST_API Cluster {
 public:
  /// From 1 to 8 cubes; it must divide the grid's extent along x. A kernel has one size.
  explicit Cluster(int size, Location where = Location::current());

  [[nodiscard]] int size() const { return size_; }
  /// This cube's position in its cluster.
  [[nodiscard]] Index rank(Location where = Location::current()) const;

  /// Waits for all units of the cluster, and orders all their accesses.
  void sync(Location where = Location::current()) const;

  /// Arrives at a barrier of the cube `rank`. It tells that cube that this unit has finished
  /// reading; to show it stores, use `sync()`.
  void arrive(const TransactionBarrier& barrier, const detail::Subscript& rank) const;

  /// An element of a shared array, as the cube `rank` has it: `cluster.load(sums[i], 1)`.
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

 private:
  int size_;
};

}  // namespace cubist
