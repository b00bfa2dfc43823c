#pragma once

// Runs the asynchronous instructions of one cluster at a time.
//
// A copy or a wgmma is carried out as soon as it is issued, but its accesses belong to an *engine*
// (the hardware behind cp.async, TMA or wgmma): no unit is ordered after them until it has waited.
// So a missing wait is a race, whatever the timing.

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "devices/check/plane.hpp"
#include "devices/check/watched_memory.hpp"

namespace cubist::check {

class Engines {
 public:
  Engines(const Program& program, const hal::Dispatch& dispatch, Ordering& ordering,
          WatchedMemory& memory, Reporter& reporter);

  void start_next_cluster();
  /// False, with nothing done that a second try would repeat, if the plane must wait.
  bool run(const AsyncStep& step, Plane& plane);
  /// Reports an access to registers that one of the plane's wgmmas is still using.
  void note_registers(const Plane& plane, ArrayId array, bool writes, Line line);
  /// Reports a plane that waits at `step` when nothing is left to run.
  void report_deadlock(const AsyncStep& step, const Plane& plane);
  /// Reports what may still touch a cube's shared memory after it has ended.
  void end_cluster();

 private:
  /// A barrier of any kind.
  struct Gate {
    unsigned arrivals = 0;  ///< That end a phase.
    unsigned arrived = 0;
    std::int64_t bytes = 0;  ///< Expected, less completed.
    std::uint64_t phase = 0;
    unsigned number = 0;
    Knowledge gathered{};
    Knowledge released{};

    void end_phase_if_complete();
  };
  struct Product {
    Knowledge reads;
    const Multiply* step;
  };
  struct PlaneState {
    std::deque<Product> products;
    std::optional<std::uint64_t> awaited_phase;  ///< Of a `Gather` at which it has arrived.
    unsigned registers = 0;                      ///< 0 for as many as at the start.
  };
  /// By `ir::Pending`, except for wgmma.
  using Groups = std::array<std::deque<Knowledge>, 3>;

  [[nodiscard]] unsigned actor(unsigned unit) const { return plane_->first_unit + unit; }
  [[nodiscard]] ArrayElement element_of(const Place& place, unsigned unit, unsigned rank) const;
  /// Notes an access that `unit` makes or starts, and gives the address; null if there is none.
  std::byte* access(ArrayElement element, std::size_t bytes, AccessKind kind, Stamp stamp,
                    unsigned unit);
  /// The same for an access to a tile, by the 16 bytes that start at an offset.
  std::byte* access_tile(ArrayElement start, std::uint64_t offset, unsigned swizzle_bytes,
                         AccessKind kind, Stamp stamp, unsigned unit);
  bool require_aligned(ArrayElement start, unsigned alignment, Stamp user);
  Gate* barrier_at(ArrayElement element, AccessKind kind, unsigned unit, Line line);

  void execute(const CopyAsync& step);
  void execute(const Commit& step);
  void execute(const WaitForGroups& step);
  void execute(const AsyncFence& step);
  void execute(const InitBarriers& step);
  void execute(const Arrive& step);
  bool execute(const AwaitPhase& step);
  bool execute(const Gather& step);
  bool execute(const SetRegisters& step);
  void execute(const AccessRemote& step);

  // In tiles.cpp.
  void execute(const CopyBox& step);
  void copy_box(const CopyBox& step, unsigned unit, unsigned rank, Stamp engine);
  void execute(const Multiply& step);
  std::vector<double> read_side(const Multiply& step, bool is_left);
  void execute(const StoreMatrices& step);

  const Program& program_;
  const hal::Dispatch& dispatch_;
  Ordering& ordering_;
  WatchedMemory& memory_;
  Reporter& reporter_;
  Plane* plane_ = nullptr;  ///< The one that is running.

  std::map<const std::byte*, Gate> barriers_;
  std::map<std::pair<unsigned, unsigned>, Gate> named_barriers_;  ///< By rank and id.
  Gate cluster_barrier_;
  llvm::DenseMap<unsigned, Groups> groups_;                 ///< By unit.
  llvm::DenseMap<unsigned, PlaneState> planes_;             ///< By first unit.
  llvm::DenseMap<unsigned, std::int64_t> spare_registers_;  ///< By rank.
  /// By rank and actor: the latest access to a cube's shared memory that its units did not make.
  std::map<std::pair<unsigned, unsigned>, Stamp> visitors_;
};

}  // namespace cubist::check
