#pragma once

// Which accesses of a launch happen before which. Cubes run one after another, so a time also
// tells the cube. Units are numbered within the running cube.

#include <cstdint>
#include <vector>

#include <llvm/ADT/DenseMap.h>

#include "backends/check/clock.hpp"
#include "backends/check/unit_set.hpp"
#include "ir/dialect.hpp"

namespace cubist::check {

/// Who accessed memory, where in the source and when. Time 0 stands for no access.
struct Stamp {
  static constexpr unsigned time_bits = 34;
  static constexpr unsigned unit_bits = 10;

  std::uint64_t time : time_bits = 0;
  std::uint64_t unit : unit_bits = 0;
  std::uint64_t line : 20 = 0;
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
  Ordering(unsigned units, unsigned plane_size);

  void start_next_cube();
  /// The flat position of the cube that made an access.
  [[nodiscard]] std::uint64_t cube_of(Stamp access) const;
  [[nodiscard]] Stamp stamp(unsigned unit, std::uint32_t line) const { return {now_, unit, line}; }
  [[nodiscard]] Distance distance(Stamp earlier, unsigned unit) const;

  /// Whether an access to `space` happens before what `unit` does now.
  [[nodiscard]] bool precedes(Stamp earlier, unsigned unit, ir::Space space) const {
    if (earlier.time < cube_starts_.back()) {
      if (earlier.time == 0 || space == ir::Space::shared) return true;  // each cube has its own
    } else if (earlier.unit == unit) {
      return true;
    }
    return is_known(earlier, unit, space);
  }

  void sync_cube(bool orders_buffers);
  void sync_plane(unsigned plane, UnitSet present);
  void fence(unsigned unit, ir::Order order, ir::SyncScope scope);
  void atomic_read(unsigned unit, const AtomicEvent& event);
  void atomic_write(unsigned unit, const AtomicEvent& event, bool has_read);

 private:
  /// Accesses that are known to have happened. `sync_cube` passes on only one of the two clocks.
  struct Knowledge {
    Clock shared;
    Clock global;

    void join(const Knowledge& other);
  };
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
    Time cube_start = 0;
  };

  [[nodiscard]] bool is_known(Stamp earlier, unsigned unit, ir::Space space) const;
  /// A clock that covers all that a party of this cube has done so far.
  [[nodiscard]] Clock until_now(unsigned party) const;
  void tick();
  Message& message_at(const void* address);
  Message release(unsigned unit);
  void acquire(unsigned unit, const Message& message, ir::SyncScope scope);

  unsigned plane_size_;
  Time now_ = 0;
  std::vector<Time> cube_starts_;
  std::vector<UnitState> units_;
  bool has_synchronised_ = false;  ///< In this cube.
  bool has_released_ = false;      ///< In this launch.
  llvm::DenseMap<const void*, Mailbox> mailboxes_;
};

}  // namespace cubist::check
