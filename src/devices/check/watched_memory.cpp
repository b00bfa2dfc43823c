#include "devices/check/watched_memory.hpp"

#include <algorithm>

namespace cubist::check {

WatchedMemory::WatchedMemory(const Program& program, std::span<const hal::Binding> buffers,
                             const Ordering& ordering, Reporter& reporter)
    : reporter_(reporter),
      arrays_(program.arrays.size()),
      local_unit_mask_(program.planes_meet ? ~0U : program.plane_size - 1),
      locals_(program.local_bytes * (program.planes_meet
                                         ? Actor::first_unit_of(program.cluster_size - 1) +
                                               program.signature.units.volume()
                                         : program.plane_size)) {
  bind_buffers(program, buffers, ordering);
  const auto make_shared = [&](Region& region) {
    region.storage = &shared_.emplace_back(region.bytes);
    region.start = region.storage->data();
    region.history = &histories_.emplace_back(region.bytes, ir::Space::shared, ordering);
  };
  for (const Array& array : std::span(program.arrays).subspan(buffers.size())) {
    Region& region = regions_.emplace_back(Region{.bytes = array.bytes});
    if (array.space == ir::Space::shared) {
      make_shared(region);
    } else if (array.space == ir::Space::local) {
      region.start = locals_.data() + array.offset;
      region.unit_stride = program.local_bytes;
    } else {
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the language has no store to one
      region.start = const_cast<std::byte*>(program.tables.data()) + array.offset;
    }
  }
  // The other cubes of a cluster differ only in their shared arrays.
  for (std::size_t k = arrays_; k < arrays_ * program.cluster_size; ++k) {
    Region region = regions_[k % arrays_];
    if (program.arrays[k % arrays_].space == ir::Space::shared) make_shared(region);
    regions_.push_back(region);
  }
}

void WatchedMemory::bind_buffers(const Program& program, std::span<const hal::Binding> buffers,
                                 const Ordering& ordering) {
  const std::vector<trace::BufferParameter>& parameters = program.signature.buffers;
  // Buffers that overlap share a history, and those that the kernel only reads need none.
  std::vector<AccessHistory*> history_of_group(buffers.size());
  for (std::size_t k = 0; k < buffers.size(); ++k) {
    Region& region = regions_.emplace_back();
    region.storage = static_cast<Storage*>(buffers[k].memory);
    if (region.storage == nullptr) continue;
    region.offset = buffers[k].offset_bytes;
    region.start = region.storage->data() + region.offset;
    region.bytes = buffers[k].length * parameters[k].type.bytes();
    AccessHistory*& history = history_of_group[parameters[k].alias_group];
    if (history == nullptr && program.arrays[k].is_written) {
      history = &histories_.emplace_back(region.storage->size(), ir::Space::global, ordering);
    }
  }
  for (std::size_t k = 0; k < buffers.size(); ++k) {
    regions_[k].history = history_of_group[parameters[k].alias_group];
  }
}

void WatchedMemory::start_next_cluster() {
  for (Storage& array : shared_) array.reset();
}

std::byte* WatchedMemory::locate(ArrayElement element, std::size_t bytes, Stamp user) {
  const Region& region = region_of(element);
  const auto index = static_cast<std::size_t>(element.index);
  if (index < region.bytes && (index + 1) * bytes <= region.bytes) {
    return start_of(region, user.unit) + (index * bytes);
  }
  reporter_.stray_access(element, user);
  return nullptr;
}

void WatchedMemory::note(ArrayElement element, std::size_t bytes, Access access,
                         bool uses_earlier_value) {
  const Region& region = region_of(element);
  if (region.storage == nullptr) return;
  const std::size_t offset = region.offset + (element.index * bytes);
  if (region.history != nullptr) {
    const std::optional<Access> earlier = region.history->add(offset, bytes, access);
    if (earlier) reporter_.race(element, *earlier, access);
  }
  if (uses_earlier_value && !region.storage->is_written(offset, bytes)) {
    reporter_.unwritten_read(element, access.stamp);
  }
  if (writes(access.kind)) region.storage->mark_written(offset, bytes);
}

void WatchedMemory::require_fenced(ArrayElement element, std::size_t bytes, Access read) {
  const std::optional<Stamp> store =
      region_of(element).history->find_unfenced(element.index * bytes, bytes, read.unit);
  if (store) reporter_.unfenced(element, *store, read.stamp);
}

void WatchedMemory::zero_local(ArrayId array, unsigned unit) {
  std::fill_n(start_of(regions_[array], unit), regions_[array].bytes, std::byte{0});
}

}  // namespace cubist::check
