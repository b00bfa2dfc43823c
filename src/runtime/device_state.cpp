#include "runtime/device_state.hpp"

#include <string>
#include <utility>

#include "cubist/error.hpp"
#include "runtime/deep.hpp"
#include "runtime/exit.hpp"

namespace cubist::runtime {

DeviceState::DeviceState(std::unique_ptr<hal::Device> backend, DeviceOptions options)
    : backend_(std::move(backend)),
      options_(std::move(options)),
      disk_cache_(options_),
      profiler_(options_.profile_file->empty()
                    ? nullptr
                    : std::make_unique<Profiler>(*options_.profile_file)),
      log_(*this),
      kernels_(*backend_, options_, disk_cache_, log_, profiler_.get()),
      streams_(*this),
      pool_({.device = this,
             .name = backend_->properties().name,
             .allocate =
                 [this](std::size_t bytes) {
                   return deep([&] { return backend_->allocate(bytes); });
                 },
             .splits = backend_->traits().splits_allocations,
             .passes_on_uses = backend_->traits().queues == hal::Queues::concurrent,
             .cap = options_.memory_cap_bytes.value_or(SIZE_MAX)}),
      transfers_(*this) {}

AnyBuffer DeviceState::allocate(const StreamState& stream, Type type, std::size_t count) {
  const hal::Traits& traits = backend_->traits();
  const std::size_t bytes = count * type.bytes();
  const std::size_t arena = traits.queues == hal::Queues::concurrent ? stream.number() : 0;
  Allocation* allocation = nullptr;
  try {
    allocation = pool_.allocate(bytes, arena);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory || traits.is_immediate) throw;
    // Queued work may be all that holds on to what the pool gave back, or to the user's memory.
    streams_.sync();
    kept_for_graphs_.collect_all();
    dropped_.collect_all();
    allocation = pool_.allocate(bytes, arena);
  }
  allocation->reports = {};
  AnyBuffer buffer = detail::BufferAccess::over(allocation, type, count);
  if (!traits.splits_allocations) backend_->reuse(*allocation->place.memory, bytes);
  return buffer;
}

MemoryUsage DeviceState::memory_usage() const {
  MemoryUsage usage = pool_.usage();
  usage.pinned_bytes = transfers_.pinned_bytes();
  return usage;
}

void DeviceState::trim() {
  pool_.trim();
  pool_.forget_peaks();
  transfers_.trim();
}

void DeviceState::drop_old_kernels() {
  const std::vector<std::shared_ptr<CachedKernel>> old = kernels_.take_oldest();
  if (!old.empty() && !backend_->traits().is_immediate) streams_.sync();
}

void DeviceState::deliver(StreamState& stream, DeviceLog::Channels channels) {
  for (Held* held : {&kept_for_graphs_, &dropped_}) {
    if (!held->is_empty() && !is_syncing_at_exit()) held->collect_all();
  }
  log_.deliver(stream, channels);
}

void DeviceState::require_own(const DeviceState& owner, std::string_view what,
                              std::string_view user) const {
  if (&owner == this) return;
  const std::string& theirs = owner.backend().properties().name;
  const std::string& ours = backend_->properties().name;
  throw Error(ErrorKind::invalid_argument,
              std::string(what) + " belongs to " + theirs + ", but " + std::string(user) +
                  " is on " + ours + (theirs == ours ? " opened with other options" : ""));
}

void DeviceState::require_own(const AnyBuffer& buffer, std::string_view what,
                              std::string_view user) const {
  if (const Allocation* allocation = detail::BufferAccess::allocation(buffer))
    require_own(allocation->device(), what, user);
}

}  // namespace cubist::runtime
