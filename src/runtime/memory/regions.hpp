#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

#include "runtime/memory/allocation.hpp"

namespace cubist::runtime {

/// The uses of a range of addresses that the user knows, and so may have adopted more than once.
/// Overlapping regions are merged as in a union-find.
struct Region {
  Uses uses;
  std::shared_ptr<Region> merged_into;

  Region& root() {
    Region* region = this;
    while (region->merged_into != nullptr) region = region->merged_into.get();
    return *region;
  }
};

/// One device's regions, which last as long as an allocation lies in them.
class Regions {
 public:
  /// Gives the allocation its region, unless it has one. Its first bytes may be another's.
  void add(Allocation& allocation, std::size_t skipped_bytes);
  [[nodiscard]] bool overlaps_any(std::uintptr_t start, std::uintptr_t end) const;

 private:
  struct Range {
    std::uintptr_t end;
    std::weak_ptr<Region> region;
  };

  std::map<std::uintptr_t, Range> ranges_;  ///< By their starts. They never overlap.
  std::size_t size_after_sweep_ = 0;
};

}  // namespace cubist::runtime
