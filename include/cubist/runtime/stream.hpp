#pragma once

/// @file
/// Queues of work, and the events between them.

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "cubist/export.hpp"
#include "cubist/runtime/buffer.hpp"
#include "cubist/runtime/device.hpp"

namespace cubist {
namespace runtime {
class StreamState;
struct EventState;
}  // namespace runtime

/// A point in a stream's work, from `Stream::record`: a `cudaEvent_t`.
class CUBIST_API Event {
 public:
  /// `cudaEventQuery`: whether the work before it has finished. It does not wait.
  [[nodiscard]] bool is_done() const;
  /// `cudaEventSynchronize`: waits for the work before it.
  void sync() const;
  /// `cudaEventElapsedTime`, in seconds. Waits for both events, which must be of one device.
  [[nodiscard]] double seconds_since(const Event& start) const;

 private:
  friend detail::RuntimeAccess;
  Event() = default;

  std::shared_ptr<const runtime::EventState> state_;
};

/// A handle to a queue of work on one device, like `cudaStream_t`. Its work takes effect in order,
/// and may overlap with that of other streams. Where two streams use one buffer and either writes
/// it, the later call waits for the earlier, with no event needed. All calls are thread-safe.
class CUBIST_API Stream {
 public:
  /// The calling thread's default stream, so a `Device` serves wherever a stream is wanted.
  Stream(const Device& device);
  /// `cudaStreamCreate`. The stream's work goes on after the last handle is gone.
  static Stream create(const Device& device);

  Stream(const Stream& other) noexcept;
  Stream& operator=(const Stream& other) noexcept;
  ~Stream();

  /// Where its work runs.
  [[nodiscard]] Device device() const;
  /// Whether its work goes into a `Graph` instead of running.
  [[nodiscard]] bool is_capturing() const;

  /// `cudaStreamSynchronize`: waits for its earlier work. Throws `ErrorKind::check_failed` if an
  /// assertion or a check in that failed.
  void sync() const;
  /// `cudaEventRecord`: the point after its earlier work.
  [[nodiscard]] Event record() const;
  /// `cudaStreamWaitEvent`: makes its later work wait for an event of any stream. For one of
  /// another device, the host waits.
  void wait(const Event& event) const;
  /// Calls `queue_work` and waits. Gives the seconds from the end of the stream's earlier work to
  /// the end of that, by the device's own clock where it has one.
  template <class Function>
  [[nodiscard]] double time(const Function& queue_work) const {
    sync();
    const Event start = record();
    queue_work();
    const Event end = record();
    sync();
    return end.seconds_since(start);
  }

  /// @{
  /// `cudaMallocAsync`: a buffer of `count` elements, uninitialised or zeroed. It may be dropped as
  /// soon as its work is queued: the pool reuses its memory in stream order, without waiting.
  /// Throws `ErrorKind::out_of_memory` if there is no room.
  [[nodiscard]] AnyBuffer empty(Type type, std::size_t count) const;
  [[nodiscard]] AnyBuffer zeros(Type type, std::size_t count) const;
  template <Storable T>
  [[nodiscard]] Buffer<T> empty(std::size_t count) const {
    return empty(detail::storage_type<T>(), detail::storage_count<T>(count)).template as<T>();
  }
  template <Storable T>
  [[nodiscard]] Buffer<T> zeros(std::size_t count) const {
    return zeros(detail::storage_type<T>(), detail::storage_count<T>(count)).template as<T>();
  }
  /// @}
  /// A buffer with a copy of the elements of any range.
  template <class Range, Storable T = detail::RangeElement<Range>>
  [[nodiscard]] Buffer<T> upload(Range&& elements) const {
    return detail::with_span<T>(elements, [&](auto span) {
      const Buffer<T> buffer = empty<T>(span.size());
      write_bytes(buffer, std::as_bytes(span));
      return buffer;
    });
  }
  template <Storable T>
  [[nodiscard]] Buffer<T> upload(std::initializer_list<T> elements) const {
    return upload(std::span(elements.begin(), elements.size()));
  }

  /// Sets every byte to 0, like `cudaMemsetAsync`.
  void clear(const AnyBuffer& buffer) const;
  /// Copies between buffers of one type and size, which may overlap. One of them may be on any
  /// other device; the call then waits for `from` to be written.
  void copy(const AnyBuffer& from, const AnyBuffer& to) const;

  /// @{
  /// The methods of `AnyBuffer` and `Buffer`, on this stream instead of the default one.
  void read_bytes(const AnyBuffer& buffer, std::span<std::byte> bytes) const;
  void write_bytes(const AnyBuffer& buffer, std::span<const std::byte> bytes) const;
  template <Storable T>
  [[nodiscard]] std::vector<T> read(const Buffer<T>& buffer) const {
    return detail::filled_vector<T>(buffer.size(), [&](auto bytes) { read_bytes(buffer, bytes); });
  }
  template <Storable T>
  void read(const Buffer<T>& buffer, std::span<std::type_identity_t<T>> elements) const {
    read_bytes(buffer, std::as_writable_bytes(elements));
  }
  template <Storable T, class Range = std::initializer_list<T>>
    requires std::is_same_v<detail::RangeElement<Range>, T>
  void write(const Buffer<T>& buffer, Range&& elements) const {
    detail::with_span<T>(elements, [&](auto span) { write_bytes(buffer, std::as_bytes(span)); });
  }
  /// @}

  friend bool operator==(const Stream& a, const Stream& b) { return a.state_ == b.state_; }

 private:
  friend detail::RuntimeAccess;
  Stream(runtime::StreamState& state, bool is_counted) : state_(&state), is_counted_(is_counted) {}

  runtime::StreamState* state_;
  bool is_counted_;  ///< False for the runtime's own brief handles.
};

}  // namespace cubist
