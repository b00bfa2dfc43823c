#include "runtime/memory/regions.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace cubist::runtime {
namespace {

void merge(Region& region, const std::shared_ptr<Region>& into) {
  for (const Use& use : std::exchange(region.uses, {})) {
    Use& joint = use_by(*use.stream, into->uses);
    joint.read = std::max(joint.read, use.read);
    joint.written = std::max(joint.written, use.written);
  }
  region.merged_into = into;
}

}  // namespace

bool Regions::overlaps_any(std::uintptr_t start, std::uintptr_t end) const {
  for (auto range = ranges_.lower_bound(end); range != ranges_.begin();) {
    if ((--range)->second.end <= start) return false;
    if (!range->second.region.expired()) return true;
  }
  return false;
}

void Regions::add(Allocation& allocation, std::size_t skipped_bytes) {
  if (allocation.region != nullptr) return;
  const std::uintptr_t start = allocation.place.address() + skipped_bytes;
  const std::uintptr_t end = allocation.place.address() + allocation.bytes;
  std::uintptr_t joint_start = start;
  std::uintptr_t joint_end = end;
  auto range = ranges_.upper_bound(start);
  if (range != ranges_.begin() && std::prev(range)->second.end > start) --range;
  for (; range != ranges_.end() && range->first < end; range = ranges_.erase(range)) {
    const std::shared_ptr<Region> region = range->second.region.lock();
    if (region == nullptr) continue;
    joint_start = std::min(joint_start, range->first);
    joint_end = std::max(joint_end, range->second.end);
    if (allocation.region == nullptr) {
      allocation.region = region;
    } else {
      merge(*region, allocation.region);
    }
  }
  if (allocation.region == nullptr) allocation.region = std::make_shared<Region>();
  ranges_[joint_start] = {joint_end, allocation.region};

  if (ranges_.size() <= 2 * size_after_sweep_) return;
  std::erase_if(ranges_, [](const auto& entry) { return entry.second.region.expired(); });
  size_after_sweep_ = ranges_.size();
}

}  // namespace cubist::runtime
