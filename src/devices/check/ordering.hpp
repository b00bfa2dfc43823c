#pragma once

// Which accesses of a launch happen before which. Clusters run one after another, so a time also
// tells the cluster. A kernel that declares none has clusters of one cube.

#include <cstdint>
#include <vector>

#include <llvm/ADT/DenseMap.h>

#include "compiler/ir/dialect.hpp"
#include "devices/check/clock.hpp"
#include "devices/check/unit_set.hpp"

namespace cubist::check {

/// Whatever accesses memory has a number: a unit of the running cluster, or an asynchronous engine
/// (cp.async, TMA or wgmma).
struct Actor {
  enum class Kind : std::uint8_t { unit, copy, box_store, product, box_load };
  static constexpr unsigned max_units = 1024;  ///< In a cube.
  static constexpr unsigned per_kind = 8 * max_units;
  static constexpr unsigned bits = 16;

  /// An engine belongs to a unit, or to the first of a plane; that of a TMA load, to an mbarrier.
  static unsigned of(Kind kind, unsigned owner) {
    return (static_cast<unsigned>(kind) * per_kind) + (owner % per_kind);
  }
  static Kind kind_of(unsigned actor) { return static_cast<Kind>(actor / per_kind); }
  static unsigned rank_of(unsigned actor) { return actor % per_kind / max_units; }
  static unsigned unit_in_cube(unsigned actor) { return actor % max_units; }
  static unsigned first_unit_of(unsigned rank) { return rank * max_units; }
};

/// Who accessed memory, where in the source and when. Time 0 stands for no access.
struct Stamp {
  static constexpr unsigned time_bits = 32;
  static constexpr unsigned line_bits = 16;

  std::uint64_t time : time_bits = 0;
  std::uint64_t unit : Actor::bits = 0;  ///< Or an engine.
  std::uint64_t line : line_bits = 0;
};

/// Accesses that are known to have happened. `sync_cube` does not pass on those to buffers.
struct Knowledge {
  Clock shared{};
  Clock global{};
  Clock fenced{};  ///< Those to shared memory that TMA stores and wgmma see.

  void join(const Knowledge& other);
};

/// The smallest group that holds two units.
enum class Distance : std::uint8_t { unit, plane, cube, grid };

/// An atomic operation, as far as ordering goes.
struct AtomicEvent {
  const void* address;
  ir::Space space;
  ir::Order order;
  ir::SyncScope scope;
};

class Ordering {
 public:
  Ordering(unsigned units, unsigned plane_size, unsigned cluster_size);

  void start_next_cluster();
  /// How many clusters ran before the one that made an access.
  [[nodiscard]] std::uint64_t cluster_of(Stamp access) const;
  [[nodiscard]] Stamp stamp(unsigned unit, std::uint32_t line) const { return {now_, unit, line}; }
  [[nodiscard]] Distance distance(Stamp earlier, unsigned unit) const;

  /// Whether an access to `space` happens before what `unit` does now.
  [[nodiscard]] bool precedes(Stamp earlier, unsigned unit, ir::Space space) const {
    if (earlier.time < cluster_starts_.back()) {
      if (earlier.time == 0 || space == ir::Space::shared) return true;  // each cube has its own
    } else if (earlier.unit == unit) {
      return true;
    }
    return is_known(earlier, unit,
                    space == ir::Space::shared ? &Knowledge::shared : &Knowledge::global);
  }
  /// Whether the asynchronous operations that `unit` issues now see a store to shared memory.
  [[nodiscard]] bool is_fenced(Stamp store, unsigned unit) const;

  /// All that an actor has done and knows of, for others to learn.
  Knowledge publish(unsigned actor);
  Knowledge publish(unsigned plane, UnitSet present);
  void learn(unsigned unit, const Knowledge& news);

  void fence_async(unsigned unit);
  void sync_cube(unsigned rank, bool orders_buffers);
  void sync_plane(unsigned plane, UnitSet present);
  void fence(unsigned unit, ir::Order order, ir::SyncScope scope);
  void atomic_read(unsigned unit, const AtomicEvent& event);
  void atomic_write(unsigned unit, const AtomicEvent& event, bool has_read);

 private:
  /// What a release passes to an acquire in its own cube, and to one in any.
  struct Message {
    Knowledge to_cube;
    Clock to_device;

    void join(const Message& other, ir::SyncScope scope);
  };
  struct UnitState {
    Knowledge known;
    Message fenced;    ///< Sent by its atomic writes, since a release fence.
    Message observed;  ///< Seen by its atomic reads, and awaiting an acquire fence.
  };
  struct Mailbox {
    Message message;
    std::uint64_t cube = 0;  ///< The last to use it, as a party.
  };

  [[nodiscard]] bool is_known(Stamp earlier, unsigned unit, Clock Knowledge::* clock) const;
  /// A clock that covers all that a party of this cluster has done so far.
  [[nodiscard]] Clock until_now(unsigned party) const;
  void tick();
  Message& message_at(const void* address, unsigned unit);
  Message release(unsigned unit);
  void acquire(unsigned unit, const Message& message, ir::SyncScope scope);

  unsigned cube_size_;
  unsigned plane_size_;
  Time now_ = 0;
  std::vector<Time> cluster_starts_;
  std::vector<UnitState> units_;
  bool has_synchronised_ = false;  ///< In this cluster.
  bool has_released_ = false;      ///< In this launch.
  llvm::DenseMap<const void*, Mailbox> mailboxes_;
};

}  // namespace cubist::check
