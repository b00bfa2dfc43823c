#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#include "hal/device.hpp"
#include "runtime/host/deep.hpp"
#include "runtime/memory/allocation.hpp"
#include "runtime/memory/regions.hpp"
#include "runtime/streams/capture.hpp"
#include "runtime/streams/cautions.hpp"

namespace cubist::runtime {

class StreamState;
class Streams;

struct EventState {
  DeviceState* device;
  std::unique_ptr<hal::Event> event;
  StreamState* stream;
  std::uint64_t commands;         ///< How many that had been given.
  std::uint64_t unread_channels;  ///< Those of the log in which its earlier work may report.
};

/// What all handles to one stream share. It is never destroyed, but serves a new stream once it has
/// no handles. Thread-safe.
///
/// Each command has a position, and an allocation notes the positions that used it. Nothing is put
/// on the queue for this until a command meets a use by another stream; it then waits for all that
/// the other has been given.
class StreamState final : public Timeline {
 public:
  StreamState(Streams& streams, std::size_t number, hal::Queue& queue);

  [[nodiscard]] DeviceState& device() const { return device_; }
  [[nodiscard]] std::size_t number() const { return number_; }
  [[nodiscard]] std::optional<void*> native() const { return queue_.native(); }

  /// Calls `work` with a queue that runs it, even during a capture, after the commands of other
  /// streams that it depends on.
  template <class Work>
  void run(std::span<const Access> accesses, const Work& work) {
    require_usable_device();
    StreamState& runner = is_captured_by_owner() ? this_threads_default() : *this;
    std::unique_lock<std::mutex> lock(runner.mutex_);
    runner.run_locked(lock, accesses, work);
  }
  /// The same for work that a graph can hold. It is given `hal::Commands`, which may be a capture.
  template <class Work>
  void submit(std::span<const Access> accesses, const Work& work) {
    require_usable_device();
    std::unique_lock<std::mutex> lock(mutex_);
    if (capture_ == nullptr) {
      if (can_be_captured_) keep_for_owners_graph(accesses);
      return run_locked(lock, accesses, work);
    }
    Capture& capture = *capture_;
    capture.hold(accesses);
    work(capture);
  }
  /// Calls `work` with the capture, if there is one.
  template <class Work>
  bool with_capture(const Work& work) {
    const std::scoped_lock lock(mutex_);
    if (capture_ != nullptr) work(*capture_);
    return capture_ != nullptr;
  }
  /// Replays the graph, or adds its commands to a capture.
  void replay(std::span<const Access> accesses, const hal::Graph& graph,
              std::span<const hal::Command> commands);

  enum class Exposure : std::uint8_t { adopted, handed_out };
  /// For memory that the user's own work on this stream may use from now on.
  void expose(const AnyBuffer& buffer, Exposure exposure);
  /// Whether a command on these addresses concerns no capture that watches, and no other buffer.
  [[nodiscard]] bool is_alone_at(std::uintptr_t start, std::uintptr_t end) const;
  /// Until the work so far is over; in its owner's capture, until that graph is gone.
  void keep_until_done(std::shared_ptr<void> thing);
  std::uint64_t mark() override;

  std::unique_ptr<hal::Event> record(hal::Timing timing);
  void sync();
  [[nodiscard]] bool has_finished(std::uint64_t position) const override;
  [[nodiscard]] std::uint64_t commands() const { return commands_.load(std::memory_order_relaxed); }
  /// Whether it has nothing to do, given that so many commands are over.
  [[nodiscard]] bool is_idle_after(std::uint64_t finished_commands);
  void finish(std::uint64_t position) const override;
  void release() noexcept override;

  /// Elements that are unwritten.
  AnyBuffer allocate(Type type, std::size_t count);

  void begin_capture(Capture& capture);
  void end_capture();
  /// Meanwhile the capture is told of all that this stream runs.
  void begin_watch(Capture& capture);
  void end_watch(Capture& capture);
  void note_fresh_numbers(Allocation& allocation);
  /// In a capture of Cubist's.
  [[nodiscard]] bool has_capture() const { return capture_.load() != nullptr; }
  [[nodiscard]] bool is_captured_by_owner() const override {
    return can_be_captured_ && queue_.is_captured();
  }
  [[nodiscard]] bool is_capturing() const { return has_capture() || is_captured_by_owner(); }
  /// `doing` completes "cannot ...".
  void require_no_capture(std::string_view doing) const;

  Dependence reports;  ///< That of all its work so far.

 private:
  friend Streams;

  template <class Work>
  void run_locked(std::unique_lock<std::mutex>& lock, std::span<const Access> accesses,
                  const Work& work) {
    for (const Access& access : accesses) {
      if (access.allocation->caution.load(std::memory_order_relaxed) == Caution::none) continue;
      heed_cautions(accesses);
      break;
    }
    for (Capture* watcher : watchers_) {
      if (!has_capture()) watcher->note_work_beside(accesses);
    }
    note_unread_reports(accesses);
    const std::uint64_t position = queues_ == hal::Queues::shared ? 0 : claim(lock, accesses);
    if (kernel_stack_bytes_ != 0) {
      base::with_stack(kernel_stack_bytes_, [&] { work(queue_); });
    } else {
      call_driver([&] { work(queue_); });
    }
    commands_.store(commands() + 1, std::memory_order_relaxed);
    if (queues_ == hal::Queues::per_thread) finished_.store(position, std::memory_order_release);
  }

  void require_usable_device() {
    if (has_forked_or_is_exiting.load(std::memory_order_relaxed)) admit_after_fork_or_exit();
  }
  [[gnu::cold]] void admit_after_fork_or_exit();
  void note_unread_reports(std::span<const Access> accesses);
  /// Gives the command its position. It may let go of the lock for a while.
  std::uint64_t claim(std::unique_lock<std::mutex>& lock, std::span<const Access> accesses);
  std::uint64_t claim_after_others(std::unique_lock<std::mutex>& lock,
                                   std::span<const Access> accesses);
  [[nodiscard]] bool must_wait_for(const Use& use, bool writes) const;
  /// Calls `visit` with each stream that has a use which one of these must wait for.
  void for_each_hazard(std::span<const Access> accesses, const auto& visit) const;
  std::uint64_t note(std::span<const Access> accesses);
  void note_finished(std::uint64_t position);
  void borrow(std::optional<void*> native);
  StreamState& this_threads_default();

  using Kept = std::vector<std::shared_ptr<void>>;
  /// What lives as long as the graph that the owner is capturing; null if there is none.
  Kept* kept_for_owners_graph();
  void keep_for_owners_graph(std::span<const Access> accesses);

  Streams& streams_;
  DeviceState& device_;
  std::size_t number_;
  hal::Queue& queue_;
  hal::Queues queues_;
  std::size_t kernel_stack_bytes_;

  base::Watched<std::mutex> mutex_;  ///< Held while a command is claimed and queued.
  std::atomic<Capture*> capture_ = nullptr;
  std::vector<Capture*> watchers_;
  std::atomic<bool> is_watched_ = false;  ///< For allocations, which take no lock otherwise.
  std::shared_ptr<hal::Event> owners_graph_;
  Kept* kept_ = nullptr;                ///< For that graph.
  std::vector<std::uint64_t> awaited_;  ///< By their numbers: how far it has waited for others.
  std::uint64_t position_ = 0;          ///< Guarded like the uses.
  std::atomic<std::uint64_t> finished_ = 0;
  std::atomic<std::uint64_t> commands_ =
      0;  ///< A count, which a shared queue has no positions for.

  // Guarded by the list of streams.
  std::size_t handles_ = 0;
  std::atomic<bool> is_borrowed_ = false;
  /// By its owner. A driver's default stream cannot, which saves each launch the question.
  std::atomic<bool> can_be_captured_ = false;
  /// Whose default stream it is. Each launch on a `Device` makes a handle, so that thread counts
  /// its own without a lock. Until it ends, only the sum of the two counts means anything.
  std::atomic<std::thread::id> thread_;
  std::size_t threads_handles_ = 0;
};

inline StreamState& stream_of(const Use& use) { return static_cast<StreamState&>(*use.stream); }

/// One device's streams. Thread-safe.
class Streams {
 public:
  explicit Streams(DeviceState& device) : device_(device) {}

  StreamState& this_threads();
  /// With one more handle. A stream on the user's `native` is shared by all who ask for it.
  StreamState& acquire(std::optional<void*> native = std::nullopt);
  void retain(StreamState& stream);
  void release(StreamState& stream) noexcept;

  /// Waits for the work of all that their owners are not capturing.
  void sync();

 private:
  friend StreamState;
  struct Defaults;

  /// The list is locked.
  StreamState& unused_stream();

  DeviceState& device_;
  base::Watched<std::mutex> list_mutex_;
  std::deque<StreamState> list_;
  /// Guards every allocation's uses and every stream's position. Nothing is locked under it.
  base::Watched<std::mutex> uses_mutex_;
  Regions regions_;  ///< Guarded like the uses.
};

}  // namespace cubist::runtime
