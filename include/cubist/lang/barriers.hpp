#pragma once

// Barriers for a part of a cube, so that its planes can have different jobs.

#include "cubist/lang/slice.hpp"

namespace cubist {

/// A barrier for some whole planes. It orders their accesses to shared memory.
/// Needs `Support::named_barriers`.
class CUBIST_API NamedBarrier {
 public:
  /// Barriers with one `id`, from 1 to 15, are the same. It opens when `units` have arrived.
  NamedBarrier(const Index& id, int units, Location where = Location::current());

  /// Arrives, and waits.
  void sync(Location where = Location::current()) const;
  /// Arrives, and goes on.
  void arrive(Location where = Location::current()) const;

 private:
  Index id_;
  int units_;
};

/// A barrier in shared memory that goes through phases. A phase ends once its arrivals have all
/// come, and all the bytes that they announced. Needs `Support::transaction_barriers`.
class CUBIST_API TransactionBarrier {
 public:
  /// One arrival. Whoever waits for the phase then sees this unit's earlier accesses.
  void arrive(Location where = Location::current()) const;
  /// The same, and the phase also waits for this many bytes from `load_box`.
  void arrive_expecting(const U32& bytes, Location where = Location::current()) const;
  /// Waits for the end of a phase; they count from 0. Only the number's lowest bit is compared, so
  /// it must be the current phase or the one before. At first, phase -1 has ended.
  void wait(const U32& phase, Location where = Location::current()) const;

 private:
  friend detail::Access;
  TransactionBarrier(detail::Access /*key*/, detail::Handle handle) : handle_(handle) {}

  detail::Handle handle_;
};

/// An array of them, which may be used after the next `sync_cube()` or `Cluster::sync()`.
class CUBIST_API TransactionBarriers {
 public:
  /// `arrivals` end each phase of each. Every unit of the cube must reach this.
  TransactionBarriers(int count, int arrivals, Location where = Location::current());

  TransactionBarrier operator[](const detail::Subscript& index) const;

 private:
  Slice<U64> memory_;
};

}  // namespace cubist
