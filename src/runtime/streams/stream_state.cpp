#include "runtime/streams/stream_state.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/per_thread.hpp"
#include "cubist/error.hpp"
#include "runtime/streams/device_state.hpp"

namespace cubist::runtime {
namespace {

void for_each_list_of_uses(Allocation& allocation, const auto& visit) {
  visit(allocation.uses);
  if (allocation.region != nullptr) visit(allocation.region->root().uses);
}

}  // namespace

StreamState::StreamState(Streams& streams, std::size_t number, hal::Queue& queue)
    : streams_(streams),
      device_(streams.device_),
      number_(number),
      queue_(queue),
      queues_(device_.backend().traits().queues),
      kernel_stack_bytes_(device_.backend().traits().kernel_stack_bytes) {}

void StreamState::note_unread_reports(std::span<const Access> accesses) {
  device_.log().propagate(reports, accesses);
}

bool StreamState::must_wait_for(const Use& use, bool writes) const {
  const StreamState& other = stream_of(use);
  if (&other == this) return false;
  const std::uint64_t position = writes ? use.last() : use.written;
  return position > other.finished_.load(std::memory_order_acquire) &&
         (other.number_ >= awaited_.size() || position > awaited_[other.number_]);
}

void StreamState::for_each_hazard(std::span<const Access> accesses, const auto& visit) const {
  for (const Access& access : accesses) {
    for_each_list_of_uses(*access.allocation, [&](const Uses& uses) {
      for (const Use& use : uses) {
        if (must_wait_for(use, access.writes)) visit(stream_of(use));
      }
    });
  }
}

std::uint64_t StreamState::note(std::span<const Access> accesses) {
  ++position_;
  for (const Access& access : accesses) {
    for_each_list_of_uses(*access.allocation, [&](Uses& uses) {
      Use& own = use_by(*this, uses);
      std::uint64_t& last = access.writes ? own.written : own.read;
      last = std::max(last, position_);
      // Waiting for a write implies waiting for all that came before it.
      if (access.writes && uses.size() > 1) uses.assign(1, Use(own));
    });
  }
  return position_;
}

std::uint64_t StreamState::claim(std::unique_lock<std::mutex>& lock,
                                 std::span<const Access> accesses) {
  std::unique_lock uses_lock(streams_.uses_mutex_);
  bool must_wait = false;
  for_each_hazard(accesses, [&](const StreamState& /*other*/) { must_wait = true; });
  if (!must_wait) return note(accesses);
  uses_lock.unlock();
  return claim_after_others(lock, accesses);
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
    for_each_hazard(accesses, [&](StreamState& other) {
      if (std::ranges::count(others, &other) == 0) others.push_back(&other);
      if (std::ranges::count(locked, &other) == 0) locked.push_back(&other);
    });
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
  for (const StreamState* other : others) {
    if (!other->is_captured_by_owner() || is_captured_by_owner()) continue;
    throw Error(ErrorKind::capturing,
                "cannot use a buffer after a CUstream that its owner is capturing, as nothing can "
                "wait for that stream until the capture ends: give this work to that stream too");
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

void StreamState::expose(const AnyBuffer& buffer, Exposure exposure) {
  Allocation& allocation = *detail::BufferAccess::allocation(buffer);
  const bool writes = allocation.caution != Caution::read_only;
  const std::array accesses{Access{&allocation, writes}};
  {
    std::unique_lock<std::mutex> lock(mutex_);
    heed_cautions(accesses);
    if (queues_ == hal::Queues::shared) return;
    {
      const std::scoped_lock uses_lock(streams_.uses_mutex_);
      streams_.regions_.add(allocation, exposure == Exposure::adopted ? buffer.offset_bytes() : 0);
    }
    const std::uint64_t position = claim(lock, accesses);
    if (queues_ == hal::Queues::per_thread) return note_finished(position);
    // The graph holds the buffer, and may outlast the stream that it was captured on.
    if (exposure == Exposure::handed_out && is_captured_by_owner())
      return keep_for_owners_graph(accesses);
    const std::scoped_lock uses_lock(streams_.uses_mutex_);
    use_by(*this, allocation.uses).written = Use::ongoing;
  }
  const std::scoped_lock lock(streams_.list_mutex_, streams_.uses_mutex_);
  if (!is_borrowed_ || std::ranges::count(allocation.borrowed_streams, this) != 0) return;
  allocation.borrowed_streams.push_back(this);
  ++handles_;
}

bool StreamState::is_alone_at(std::uintptr_t start, std::uintptr_t end) const {
  if (is_watched_) return false;
  const std::scoped_lock lock(streams_.uses_mutex_);
  return !streams_.regions_.overlaps_any(start, end);
}

StreamState::Kept* StreamState::kept_for_owners_graph() {
  std::shared_ptr<hal::Event> end = queue_.end_of_owners_graph();
  if (end == nullptr) return nullptr;
  if (end != owners_graph_) {
    const auto kept = std::make_shared<Kept>();
    device_.kept_for_graphs().add(end, kept);
    owners_graph_ = std::move(end);
    kept_ = kept.get();
  }
  return kept_;
}

void StreamState::keep_for_owners_graph(std::span<const Access> accesses) {
  Kept* kept = kept_for_owners_graph();
  if (kept == nullptr) return;
  for (const Access& access : accesses) kept->push_back(access.allocation->keep_memory());
}

void StreamState::keep_until_done(std::shared_ptr<void> thing) {
  const std::scoped_lock lock(mutex_);
  if (Kept* kept = kept_for_owners_graph()) return kept->push_back(std::move(thing));
  device_.dropped().add(queue_.record(hal::Timing::off), std::move(thing));
}

void StreamState::release() noexcept { streams_.release(*this); }

void StreamState::admit_after_fork_or_exit() { runtime::admit_after_fork_or_exit(device_); }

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
  std::unique_ptr<hal::Event> event;
  call_driver([&] { event = queue_.record(timing); });
  return event;
}

void StreamState::sync() {
  std::unique_lock lock(mutex_);
  const std::uint64_t position = mark();
  lock.unlock();
  call_driver([&] { queue_.sync(); });
  note_finished(position);
}

void StreamState::note_finished(std::uint64_t position) {
  std::uint64_t known = finished_.load();
  while (known < position && !finished_.compare_exchange_weak(known, position)) {
  }
}

bool StreamState::has_finished(std::uint64_t position) const {
  return position <= finished_.load() || queue_.is_idle();
}

bool StreamState::is_idle_after(std::uint64_t finished_commands) {
  const std::unique_lock<std::mutex> lock(mutex_, std::try_to_lock);
  if (!lock || is_capturing()) return false;
  return queues_ == hal::Queues::shared ? commands() == finished_commands : queue_.is_idle();
}

void StreamState::finish(std::uint64_t position) const {
  if (!has_finished(position)) queue_.sync();
}

AnyBuffer StreamState::allocate(Type type, std::size_t count) {
  require_usable(device_);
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
  if (!has_capture() && !is_watched_) return device_.allocate(*this, type, count);

  std::unique_lock lock(mutex_);
  Allocation* dropped = has_capture() ? capture_.load()->reuse_scratch(bytes) : nullptr;
  if (dropped != nullptr) return detail::BufferAccess::over(dropped, type, count);
  lock.unlock();
  AnyBuffer buffer = device_.allocate(*this, type, count);
  lock.lock();
  Allocation& allocation = *detail::BufferAccess::allocation(buffer);
  if (has_capture()) {
    capture_.load()->add_scratch(allocation);
  } else {
    for (Capture* watcher : watchers_) watcher->note_allocation_beside(allocation);
  }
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

void StreamState::begin_watch(Capture& capture) {
  const std::scoped_lock lock(mutex_);
  watchers_.push_back(&capture);
  is_watched_ = true;
}

void StreamState::end_watch(Capture& capture) {
  const std::scoped_lock lock(mutex_);
  std::erase(watchers_, &capture);
  is_watched_ = !watchers_.empty();
}

void StreamState::note_fresh_numbers(Allocation& allocation) {
  if (!is_watched_ || has_capture()) return;
  const std::scoped_lock lock(mutex_);
  for (Capture* watcher : watchers_) watcher->note_fresh_numbers_beside(allocation);
}

void StreamState::require_no_capture(std::string_view doing) const {
  require_usable(device_);
  if (is_capturing()) reject_during_capture(doing);
}

void StreamState::borrow(std::optional<void*> native) {
  const std::scoped_lock lock(mutex_);
  is_borrowed_ = can_be_captured_ = false;
  queue_.borrow(native);
  is_borrowed_ = native.has_value();
  can_be_captured_ = native.value_or(nullptr) != nullptr;
  // To join a capture, the queue has waited for all its earlier work.
  if (is_captured_by_owner()) note_finished(mark());
}

StreamState& StreamState::this_threads_default() { return streams_.this_threads(); }

/// A thread's default streams. Each serves a new stream only once its handles are gone too.
struct Streams::Defaults {
  Defaults() = default;
  Defaults(const Defaults&) = delete;
  Defaults& operator=(const Defaults&) = delete;
  ~Defaults() {
    for (StreamState* stream : streams) {
      if (!is_usable(&stream->device_)) continue;
      const std::scoped_lock lock(stream->streams_.list_mutex_);
      stream->handles_ += std::exchange(stream->threads_handles_, 0);
      stream->thread_ = std::thread::id();
    }
  }
  std::vector<StreamState*> streams;
};

StreamState& Streams::this_threads() {
  std::vector<StreamState*>& defaults = base::per_thread<Defaults>().streams;
  for (StreamState* stream : defaults) {
    if (&stream->device() == &device_) return *stream;
  }
  const std::scoped_lock lock(list_mutex_);
  StreamState& stream = *defaults.emplace_back(&unused_stream());
  stream.thread_ = std::this_thread::get_id();
  return stream;
}

StreamState& Streams::unused_stream() {
  for (StreamState& stream : list_) {
    if (stream.handles_ == 0 && stream.thread_.load() == std::thread::id()) return stream;
  }
  return list_.emplace_back(*this, list_.size(),
                            *deep([&] { return &device_.backend().make_queue(); }));
}

StreamState& Streams::acquire(std::optional<void*> native) {
  const std::scoped_lock lock(list_mutex_);
  const auto found = native ? std::ranges::find(list_, native, &StreamState::native) : list_.end();
  const bool is_known = found != list_.end();
  StreamState& stream = is_known ? *found : unused_stream();
  if (native && !is_known) stream.borrow(native);
  ++stream.handles_;
  return stream;
}

void Streams::retain(StreamState& stream) {
  if (stream.thread_.load(std::memory_order_relaxed) == std::this_thread::get_id()) {
    ++stream.threads_handles_;
  } else if (is_usable(&device_)) {
    const std::scoped_lock lock(list_mutex_);
    ++stream.handles_;
  }
}

void Streams::release(StreamState& stream) noexcept {
  if (stream.thread_.load(std::memory_order_relaxed) == std::this_thread::get_id()) {
    --stream.threads_handles_;
    return;
  }
  if (!is_usable(&device_)) return;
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
