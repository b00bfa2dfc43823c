#pragma once

#include <cstddef>
#include <optional>

#include "cubist/lang/barriers.hpp"
#include "cubist/lang/cluster.hpp"

namespace cubist::kernels {

struct StageRingOptions {
  int stages = 2;
  /// How many planes of this cube release each stage.
  int consumers = 1;
  /// If the cubes of a cluster multicast to each other, a stage is free once all have released it.
  std::optional<Cluster> cluster{};
};

/// The barriers of a pipeline in which one unit fills stages with box loads, and planes use them.
/// The stages' memory is the caller's. Make it where every unit of the cube arrives, and use it
/// after the next `sync_cube()`, or `Cluster::sync()` if it has a cluster.
class CUBIST_API StageRing {
 public:
  /// A position in the ring. The producer and each consumer keep their own, from the start.
  struct Cursor {
    Index stage = 0;
    U32 lap = 0;
  };

  explicit StageRing(const StageRingOptions& options, Location where = Location::current());

  /// To the next stage.
  void advance(Cursor& cursor) const;
  /// Past stages that are for other consumers. Wait for the next one only once those are full.
  void skip(Cursor& cursor, const Index& count) const;

  /// Waits until the stage is free, and gives the barrier for the loads of exactly `bytes`.
  [[nodiscard]] TransactionBarrier fill(const Cursor& cursor, std::size_t bytes) const;
  /// Waits until all stages are free. With a cluster, the producer must do so before it ends.
  void drain(Cursor cursor) const;

  /// Waits until the stage is full.
  void wait(const Cursor& cursor) const;
  /// A whole plane has finished with the stage. After loads of its own, `sync_plane()` comes first.
  void release(const Index& stage) const;

 private:
  StageRingOptions options_;
  TransactionBarriers full_;
  TransactionBarriers free_;
};

}  // namespace cubist::kernels
