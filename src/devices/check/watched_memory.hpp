#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "devices/check/access_history.hpp"
#include "devices/check/program.hpp"
#include "devices/check/reporter.hpp"
#include "devices/check/storage.hpp"

namespace cubist::check {

/// The buffers and arrays of one launch. Every access goes through it, and it reports the invalid
/// ones.
class WatchedMemory {
 public:
  WatchedMemory(const Program& program, std::span<const hal::Binding> buffers,
                const Ordering& ordering, Reporter& reporter);

  void start_next_cluster();

  /// Where an element of `bytes` bytes lies; null, after a report, if it is outside its array.
  std::byte* locate(ArrayElement element, std::size_t bytes, Stamp user);
  /// Notes an access to an element that was located.
  void note(ArrayElement element, std::size_t bytes, Access access, bool uses_earlier_value);
  /// After noting an asynchronous read, reports a store to the element that it may not see.
  void require_fenced(ArrayElement element, std::size_t bytes, Access read);

  void zero_local(ArrayId array, unsigned unit);
  /// Where an array starts in its allocation.
  [[nodiscard]] std::size_t offset_of(ArrayId array) const { return regions_[array].offset; }

 private:
  struct Region {
    std::byte* start = nullptr;
    std::size_t bytes = 0;
    std::size_t unit_stride = 0;
    Storage* storage = nullptr;        ///< Null for a local or a constant array.
    std::size_t offset = 0;            ///< In the storage.
    AccessHistory* history = nullptr;  ///< Null where nothing can race.
  };

  void bind_buffers(const Program& program, std::span<const hal::Binding> buffers,
                    const Ordering& ordering);
  [[nodiscard]] const Region& region_of(ArrayElement element) const {
    return regions_[(element.rank * arrays_) + element.array];
  }
  [[nodiscard]] std::byte* start_of(const Region& region, unsigned unit) const {
    return region.start + (region.unit_stride * (unit & local_unit_mask_));
  }

  Reporter& reporter_;
  std::size_t arrays_;
  std::vector<Region> regions_;  ///< By rank, then by array.
  std::deque<Storage> shared_;
  std::deque<AccessHistory> histories_;
  unsigned local_unit_mask_;  ///< Planes that never meet take turns with one set of local arrays.
  std::vector<std::byte> locals_;
};

}  // namespace cubist::check
