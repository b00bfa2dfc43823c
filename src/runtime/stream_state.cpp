#include "runtime/stream_state.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "cubist/error.hpp"
#include "hal/per_thread.hpp"
#include "runtime/device_state.hpp"

namespace cubist::runtime {

StreamState::StreamState(Streams& streams, std::size_t number, hal::Queue& queue)
    : streams_(streams),
      device_(streams.device_),
      number_(number),
      queue_(queue),
      queues_(device_.backend().traits().queues) {}

void StreamState::note_unread_reports(std::span<const Access> accesses) {
  device_.log().propagate(reports, accesses);
}

bool StreamState::must_wait_for(const Use& use, bool writes) const {
  const StreamState& other = *use.stream;
  if (&other == this) return false;
  const std::uint64_t position = writes ? use.last() : use.written;
  return position > other.finished_.load(std::memory_order_acquire) &&
         (other.number_ >= awaited_.size() || position > awaited_[other.number_]);
}

std::uint64_t StreamState::note(std::span<const Access> accesses) {
  ++position_;
  for (const Access& access : accesses) {
    Uses& uses = access.allocation->uses;
    Use& own = use_by(*this, uses);
    std::uint64_t& last = access.writes ? own.written : own.read;
    last = std::max(last, position_);
    // Who waits for a write has waited for all that came before it.
    if (access.writes && uses.size() > 1) uses.assign(1, Use(own));
  }
  return position_;
}

std::uint64_t StreamState::claim(std::unique_lock<std::mutex>& lock,
                                 std::span<const Access> accesses) {
  std::unique_lock uses_lock(streams_.uses_mutex_);
  for (const Access& access : accesses) {
    for (const Use& use : access.allocation->uses) {
      if (!must_wait_for(use, access.writes)) continue;
      uses_lock.unlock();
      return claim_after_others(lock, accesses);
    }
  }
  return note(accesses);
}

std::uint64_t StreamState::claim_after_others(std::unique_lock<std::mutex>& lock,
                                              std::span<const Access> accesses) {
  // A stream's lock shows that all it has claimed is queued. Several are taken by rising number.
  std::vector<StreamState*> locked{this};
  std::vector<std::unique_lock<std::mutex>> other_locks;
  std::vector<StreamState*> others;
  std::unique_lock uses_lock(streams_.uses_mutex_);
  while (true) {
    const std::size_t held = locked.size();
    others.clear();
    for (const Access& access : accesses) {
      for (const Use& use : access.allocation->uses) {
        if (!must_wait_for(use, access.writes)) continue;
        if (std::ranges::count(others, use.stream) == 0) others.push_back(use.stream);
        if (std::ranges::count(locked, use.stream) == 0) locked.push_back(use.stream);
      }
    }
    if (locked.size() == held) break;
    uses_lock.unlock();
    other_locks.clear();
    lock.unlock();
    std::ranges::sort(locked, {}, &StreamState::number_);
    for (StreamState* stream : locked) {
      if (stream == this) {
        lock.lock();
      } else {
        other_locks.emplace_back(stream->mutex_);
      }
    }
    uses_lock.lock();
  }
  const std::uint64_t position = note(accesses);
  uses_lock.unlock();

  for (StreamState* other : others) {
    awaited_.resize(std::max(awaited_.size(), other->number_ + 1));
    awaited_[other->number_] = other->mark();
    queue_.wait_for(other->queue_);
  }
  return position;
}

std::uint64_t StreamState::mark() {
  const std::scoped_lock lock(streams_.uses_mutex_);
  return ++position_;
}

void StreamState::expose(Allocation& allocation) {
  run({{{&allocation, true}}}, [&](hal::Queue& /*queue*/) {
    if (queues_ != hal::Queues::concurrent) return;
    const std::scoped_lock lock(streams_.uses_mutex_);
    use_by(*this, allocation.uses).written = Use::ongoing;
  });
  const std::scoped_lock lock(streams_.list_mutex_, streams_.uses_mutex_);
  if (!is_borrowed_ || std::ranges::count(allocation.borrowed_streams, this) != 0) return;
  allocation.borrowed_streams.push_back(this);
  ++handles_;
}

void Allocation::reclaim_and_release_streams() noexcept {
  const std::vector<StreamState*> streams = std::exchange(borrowed_streams, {});
  reclaim();
  for (StreamState* stream : streams) stream->device().streams().release(*stream);
}

void StreamState::replay(std::span<const Access> accesses, const hal::Graph& graph,
                         std::span<const hal::Command> commands) {
  submit(accesses, [&](hal::Commands& target) {
    if (&target == &queue_ && !queue_.is_captured()) {
      queue_.replay(graph);
    } else {
      target.run(commands);
    }
  });
}

std::unique_ptr<hal::Event> StreamState::record(hal::Timing timing) {
  const std::scoped_lock lock(mutex_);
  return queue_.record(timing);
}

void StreamState::sync() {
  std::unique_lock lock(mutex_);
  const std::uint64_t position = mark();
  lock.unlock();
  queue_.sync();
  std::uint64_t known = finished_.load();
  while (known < position && !finished_.compare_exchange_weak(known, position)) {
  }
}

bool StreamState::has_finished(std::uint64_t position) const {
  return position <= finished_.load() || queue_.is_idle();
}

void StreamState::finish(std::uint64_t position) const {
  if (!has_finished(position)) queue_.sync();
}

AnyBuffer StreamState::allocate(Type type, std::size_t count) {
  require_storable(type);
  const DeviceProperties& properties = device_.backend().properties();
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, type.bytes(), &bytes) || bytes > properties.memory_bytes) {
    throw Error(ErrorKind::out_of_memory, "out of memory: " + std::to_string(count) +
                                              " elements of " + type.name() + " do not fit the " +
                                              std::to_string(properties.memory_bytes) +
                                              " bytes of " + properties.name);
  }
  if (bytes == 0) {
    return detail::BufferAccess::over(new LoneAllocation(&device_, nullptr, 0), type, count);
  }
  if (queue_.is_captured()) {
    throw Error(ErrorKind::capturing,
                "cannot allocate on a CUstream that its owner is capturing: that graph could not "
                "keep the buffer alive");
  }
  if (!has_capture()) return device_.allocate(*this, type, count);

  std::unique_lock lock(mutex_);
  Allocation* dropped = has_capture() ? capture_.load()->reuse_scratch(bytes) : nullptr;
  if (dropped != nullptr) return detail::BufferAccess::over(dropped, type, count);
  lock.unlock();
  AnyBuffer buffer = device_.allocate(*this, type, count);
  lock.lock();
  if (has_capture()) capture_.load()->add_scratch(*detail::BufferAccess::allocation(buffer));
  return buffer;
}

void StreamState::begin_capture(Capture& capture) {
  const std::scoped_lock lock(mutex_);
  require_no_capture("start another capture");
  capture_ = &capture;
}

void StreamState::end_capture() {
  const std::scoped_lock lock(mutex_);
  capture_.exchange(nullptr)->close();
}

void StreamState::require_no_capture(std::string_view doing) const {
  if (is_capturing()) reject_during_capture(doing);
}

void StreamState::borrow(std::optional<void*> native) {
  const std::scoped_lock lock(mutex_);
  is_borrowed_ = false;
  queue_.borrow(native);
  is_borrowed_ = native.has_value();
}

StreamState& Streams::this_threads() {
  struct Defaults {
    Defaults() = default;
    Defaults(const Defaults&) = delete;
    Defaults& operator=(const Defaults&) = delete;
    ~Defaults() {
      for (StreamState* stream : streams) stream->device().streams().release(*stream);
    }
    std::vector<StreamState*> streams;
  };
  std::vector<StreamState*>& defaults = hal::per_thread<Defaults>().streams;
  for (StreamState* stream : defaults) {
    if (&stream->device() == &device_) return *stream;
  }
  return *defaults.emplace_back(&acquire());
}

StreamState& Streams::acquire(std::optional<void*> native) {
  const std::scoped_lock lock(list_mutex_);
  auto found = native ? std::ranges::find(list_, native, &StreamState::native) : list_.end();
  if (found == list_.end()) {
    found = std::ranges::find(list_, 0, &StreamState::handles_);
    if (found == list_.end()) {
      list_.emplace_back(*this, list_.size(), device_.backend().make_queue());
      found = std::prev(list_.end());
    }
    if (native) found->borrow(native);
  }
  ++found->handles_;
  return *found;
}

void Streams::retain(StreamState& stream) {
  const std::scoped_lock lock(list_mutex_);
  ++stream.handles_;
}

void Streams::release(StreamState& stream) noexcept {
  const std::scoped_lock lock(list_mutex_);
  if (--stream.handles_ != 0 || !stream.is_borrowed_) return;
  try {
    stream.borrow(std::nullopt);  // the user may destroy the handle now
  } catch (const Error&) {        // NOLINT(bugprone-empty-catch): the device's next call reports it
  }
}

void Streams::sync() {
  std::vector<StreamState*> all{&this_threads()};
  {
    const std::scoped_lock lock(list_mutex_);
    for (StreamState& stream : list_) {
      if (&stream != all.front() && stream.queues_ != hal::Queues::shared) all.push_back(&stream);
    }
  }
  for (StreamState* stream : all) {
    if (!stream->queue_.is_captured()) stream->sync();
  }
}

}  // namespace cubist::runtime
