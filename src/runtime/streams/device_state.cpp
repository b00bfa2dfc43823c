#include "runtime/streams/device_state.hpp"

#include <string>
#include <utility>

#include "cubist/error.hpp"
#include "runtime/host/deep.hpp"
#include "runtime/host/exit.hpp"

namespace cubist::runtime {

DeviceState::DeviceState(std::unique_ptr<hal::Device> opened, DeviceOptions chosen,
                         std::unique_ptr<SpanSink> profiler)
    : OpenDevice(std::move(opened), std::move(chosen)),
      disk_cache_(options()),
      profiler_(std::move(profiler)),
      log_(*this),
      kernels_(backend(), options(), disk_cache_, std::bind_front(&DeviceState::note_kernel, this)),
      streams_(*this),
      pool_({.device = this,
             .name = backend().properties().name,
             .allocate =
                 [this](std::size_t bytes) {
                   return deep([&] { return backend().allocate(bytes); });
                 },
             .splits = backend().traits().splits_allocations,
             .passes_on_uses = backend().traits().queues == hal::Queues::concurrent,
             .cap = options().memory_cap_bytes.value_or(SIZE_MAX)}),
      transfers_(*this) {}

AnyBuffer DeviceState::allocate(const StreamState& stream, Type type, std::size_t count) {
  const hal::Traits& traits = backend().traits();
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
  if (!traits.splits_allocations) backend().reuse(*allocation->place.memory, bytes);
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

void DeviceState::sync() {
  if (is_closed()) return;  // the exit has waited already
  require_usable(*this);
  require_no_capture_by_this_thread(*this, "wait for the device");
  streams_.sync();
  deliver(streams_.this_threads(), DeviceLog::all_channels);
}

void DeviceState::note_kernel(CachedKernel& entry, std::chrono::steady_clock::time_point start) {
  entry.first_site = log_.add_sites(entry.kernel->log);
  if (profiler_ != nullptr && !Unprofiled::is_active())
    profiler_->add_host_time(Activity::compiling, entry.kernel->name, start);
}

void DeviceState::drop_old_kernels() {
  const std::vector<std::shared_ptr<CachedKernel>> old = kernels_.take_oldest();
  if (!old.empty() && !backend().traits().is_immediate) streams_.sync();
}

void DeviceState::deliver(StreamState& stream, DeviceLog::Channels channels) {
  for (Held* held : {&kept_for_graphs_, &dropped_}) {
    if (!held->is_empty() && !is_syncing_at_exit()) held->collect_all();
  }
  log_.deliver(stream, channels);
}

void DeviceState::require_own(const OpenDevice& owner, std::string_view what,
                              std::string_view user) const {
  if (&owner == this) return;
  const std::string& theirs = owner.backend().properties().name;
  const std::string& ours = backend().properties().name;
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
