#pragma once

/// @file
/// The producer-consumer pipeline of a warp-specialised kernel.

#include <cstddef>
#include <optional>

#include "cubist/lang/barriers.hpp"
#include "cubist/lang/cluster.hpp"

namespace cubist::kernels {

/// For `StageRing`.
struct StageRingOptions {
  int stages = 2;  ///< The pipeline's depth.
  /// How many planes of this cube release each stage.
  int consumers = 1;
  /// If the cubes of a cluster multicast to each other, a stage is free once all have released it.
  std::optional<Cluster> cluster{};
};

/// The full and empty mbarriers of a multistage pipeline, like CUTLASS's `PipelineTmaAsync`: one
/// unit fills stages with TMA loads, and planes consume them. The stages' memory is the caller's.
/// Make it where every unit of the cube arrives, and use it after the next `sync_cube()`, or
/// `Cluster::sync()` if it has a cluster.
class CUBIST_API StageRing {
 public:
  /// A position in the ring. The producer and each consumer keep their own, from the start.
  struct Cursor {
    Index stage = 0;  ///< The index into the stages' memory.
    U32 lap = 0;      ///< How often it has wrapped, which gives the mbarriers' phase.
  };

  /// Declares two mbarriers for each stage. All stages start empty.
  explicit StageRing(const StageRingOptions& options, Location where = Location::current());

  /// Moves to the next stage.
  void advance(Cursor& cursor) const;
  /// Moves past stages that are for other consumers. Wait for the next one only once those are
  /// full.
  void skip(Cursor& cursor, const Index& count) const;

  /// For the producer: waits until the stage is empty, and gives the mbarrier for TMA loads of
  /// exactly `bytes`.
  [[nodiscard]] TransactionBarrier fill(const Cursor& cursor, std::size_t bytes) const;
  /// For the producer: waits until all stages are empty. With a cluster, it must do so before it
  /// ends.
  void drain(Cursor cursor) const;

  /// For a consumer: waits until the stage is full.
  void wait(const Cursor& cursor) const;
  /// For a consumer: a whole plane has finished with the stage. After loads of its own,
  /// `sync_plane()` comes first.
  void release(const Index& stage) const;

 private:
  StageRingOptions options_;
  TransactionBarriers full_;
  TransactionBarriers free_;
};

}  // namespace cubist::kernels
