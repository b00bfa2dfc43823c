#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "hal/device.hpp"
#include "runtime/allocation.hpp"
#include "runtime/capture.hpp"

namespace cubist::runtime {

class Streams;

struct EventState {
  DeviceState* device;
  std::unique_ptr<hal::Event> event;
};

/// What all handles to one stream share. It is never destroyed, but serves a new stream once it has
/// no handles. Thread-safe.
///
/// Each command has a position, and an allocation notes the positions that used it. Nothing is put
/// on the queue for this until a command meets a use by another stream; it then waits for all that
/// the other has been given.
class StreamState {
 public:
  StreamState(Streams& streams, std::size_t number, hal::Queue& queue);

  [[nodiscard]] DeviceState& device() const { return device_; }
  [[nodiscard]] std::size_t number() const { return number_; }
  [[nodiscard]] std::optional<void*> native() const { return queue_.native(); }

  /// Calls `work` with the queue, after the commands of other streams that it depends on.
  template <class Work>
  void run(std::span<const Access> accesses, const Work& work) {
    std::unique_lock lock(mutex_);
    run_locked(lock, accesses, work);
  }
  /// The same for work that a graph can hold. It is given `hal::Commands`, which may be a capture.
  template <class Work>
  void submit(std::span<const Access> accesses, const Work& work) {
    std::unique_lock lock(mutex_);
    if (capture_ == nullptr) return run_locked(lock, accesses, work);
    Capture& capture = *capture_;
    capture.hold(accesses);
    work(capture);
  }
  /// Replays the graph, or adds its commands to a capture.
  void replay(std::span<const Access> accesses, const hal::Graph& graph,
              std::span<const hal::Command> commands);

  /// For memory that the user's own work on this stream may write from now on.
  void expose(Allocation& allocation);
  /// A position after all the work so far, the user's own included.
  std::uint64_t mark();

  std::unique_ptr<hal::Event> record(hal::Timing timing);
  void sync();
  /// Whether the work up to a position is known to be over. It does not wait.
  [[nodiscard]] bool has_finished(std::uint64_t position) const;
  /// Waits, if need be, for the work up to a position of memory that has no handles left.
  void finish(std::uint64_t position) const;

  /// Elements that are unwritten.
  AnyBuffer allocate(Type type, std::size_t count);

  void begin_capture(Capture& capture);
  void end_capture();
  /// In a capture of Cubist's.
  [[nodiscard]] bool has_capture() const { return capture_.load() != nullptr; }
  [[nodiscard]] bool is_capturing() const { return has_capture() || queue_.is_captured(); }
  [[nodiscard]] bool is_captured_by_owner() const { return queue_.is_captured(); }
  /// `doing` completes "cannot ...".
  void require_no_capture(std::string_view doing) const;

  Dependence reports;  ///< That of all its work so far.

 private:
  friend Streams;

  template <class Work>
  void run_locked(std::unique_lock<std::mutex>& lock, std::span<const Access> accesses,
                  const Work& work) {
    for (const Access& access : accesses) {
      if (access.allocation->is_scratch.load(std::memory_order_relaxed)) reject_scratch();
    }
    note_unread_reports(accesses);
    const std::uint64_t position = queues_ == hal::Queues::shared ? 0 : claim(lock, accesses);
    work(queue_);
    if (queues_ == hal::Queues::per_thread) finished_.store(position, std::memory_order_release);
  }

  void note_unread_reports(std::span<const Access> accesses);
  /// Gives the command its position. It may let go of the lock for a while.
  std::uint64_t claim(std::unique_lock<std::mutex>& lock, std::span<const Access> accesses);
  std::uint64_t claim_after_others(std::unique_lock<std::mutex>& lock,
                                   std::span<const Access> accesses);
  [[nodiscard]] bool must_wait_for(const Use& use, bool writes) const;
  std::uint64_t note(std::span<const Access> accesses);
  void borrow(std::optional<void*> native);

  Streams& streams_;
  DeviceState& device_;
  std::size_t number_;
  hal::Queue& queue_;
  hal::Queues queues_;

  std::mutex mutex_;  ///< Held while a command is claimed and queued.
  std::atomic<Capture*> capture_ = nullptr;
  std::vector<std::uint64_t> awaited_;  ///< By their numbers: how far it has waited for others.
  std::uint64_t position_ = 0;          ///< Guarded like the uses.
  std::atomic<std::uint64_t> finished_ = 0;

  // Guarded by the list of streams.
  std::size_t handles_ = 0;
  bool is_borrowed_ = false;
};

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

  DeviceState& device_;
  std::mutex list_mutex_;
  std::deque<StreamState> list_;
  /// Guards every allocation's uses and every stream's position. Nothing is locked under it.
  std::mutex uses_mutex_;
};

}  // namespace cubist::runtime
