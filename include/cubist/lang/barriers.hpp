#pragma once

/// @file
/// Named barriers and mbarriers: barriers for a part of a cube, for warp-specialised kernels.

#include "cubist/lang/slice.hpp"

namespace cubist {

/// A hardware barrier for some whole planes: PTX's `bar.sync` and `bar.arrive`. It orders their
/// accesses to shared memory. Needs `Support::named_barriers`.
class CUBIST_API NamedBarrier {
 public:
  /// Barriers with one `id`, from 1 to 15, are the same. It opens when `units` have arrived, a
  /// multiple of the plane's size.
  NamedBarrier(const Index& id, int units, Location where = Location::current());

  /// Arrives, and waits.
  void sync(Location where = Location::current()) const;
  /// Arrives, and does not wait.
  void arrive(Location where = Location::current()) const;

 private:
  Index id_;
  int units_;
};

/// An mbarrier: a barrier in shared memory that goes through phases. A phase completes once all its
/// arrivals have come, and all the TMA bytes that they announced. It is an element of
/// `TransactionBarriers`.
class CUBIST_API TransactionBarrier {
 public:
  /// `mbarrier.arrive`. Whoever waits for the phase then sees this unit's earlier accesses.
  void arrive(Location where = Location::current()) const;
  /// `mbarrier.arrive.expect_tx`: arrives, and makes the phase also wait for this many bytes from
  /// `load_box`.
  void arrive_expecting(const U32& bytes, Location where = Location::current()) const;
  /// `mbarrier.try_wait.parity` in a loop: waits until a phase, counted from 0, is complete. Only
  /// its parity is compared, so it must be the current phase or the one before. At first, phase -1
  /// is complete.
  void wait(const U32& phase, Location where = Location::current()) const;

 private:
  friend detail::Access;
  TransactionBarrier(detail::Access /*key*/, detail::Handle handle) : handle_(handle) {}

  detail::Handle handle_;
};

/// An array of mbarriers, which may be used after the next `sync_cube()` or `Cluster::sync()`.
/// Needs `Support::transaction_barriers`.
class CUBIST_API TransactionBarriers {
 public:
  /// `mbarrier.init`: each phase takes `arrivals`, from 1 to 2^20 - 1. Every unit of the cube must
  /// reach this.
  TransactionBarriers(int count, int arrivals, Location where = Location::current());

  /// One of them, by a host or a device index.
  TransactionBarrier operator[](const detail::Subscript& index) const;

 private:
  Slice<U64> memory_;
};

}  // namespace cubist
