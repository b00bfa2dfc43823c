// Pinned memory, and reads that do not wait.

#include <algorithm>
#include <map>
#include <mutex>
#include <string>

#include "cubist/error.hpp"
#include "cubist/runtime/transfer.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"
#include "runtime/streams/events.hpp"
#include "runtime/streams/rehearsal.hpp"

namespace cubist {
namespace runtime {

namespace {

/// A buffer's bytes on their way to the host.
class Arrival {
 public:
  Arrival(const Stream& stream, const AnyBuffer& buffer)
      : device_(detail::RuntimeAccess::state(stream).device()), size_(buffer.size_bytes()) {
    StreamState& state = detail::RuntimeAccess::state(stream);
    state.require_no_capture("read a buffer");
    device_.require_own(buffer, "the buffer", "the stream");
    const hal::Traits& traits = device_.backend().traits();
    if (size_ != 0) {
      bytes_ = device_.transfers().pin(size_);
      if (traits.stages_transfers) {
        arrival_ = device_.transfers().start_read(state, buffer, bytes_);
      } else if (traits.is_immediate) {
        device_.transfers().read(state, buffer, {bytes_.get(), size_});
      } else {
        snapshot_ = stream.empty(buffer.element_type(), buffer.size());
        stream.copy(buffer, snapshot_);
      }
    }
    if (arrival_ == nullptr) arrival_ = state.record(hal::Timing::off);
    has_happened(*arrival_);  // starts it
  }
  Arrival(const Arrival&) = delete;
  Arrival& operator=(const Arrival&) = delete;
  ~Arrival() {
    if (!has_arrived_ && device_.backend().traits().stages_transfers)
      device_.transfers().hold(std::move(arrival_), std::move(bytes_), size_);
  }

  [[nodiscard]] bool is_done() const {
    require_usable(device_);
    return has_happened(*arrival_);
  }

  std::span<const std::byte> wait() {
    require_usable(device_);
    wait_for(*arrival_);
    if (snapshot_.size() != 0) {
      device_.transfers().read(device_.streams().this_threads(), snapshot_, {bytes_.get(), size_});
      snapshot_ = {};
    }
    has_arrived_ = true;
    return {bytes_.get(), size_};
  }

 private:
  DeviceState& device_;
  std::size_t size_;
  std::shared_ptr<std::byte> bytes_;
  std::shared_ptr<hal::Event> arrival_;
  AnyBuffer snapshot_;  ///< On a device that can read only by waiting.
  bool has_arrived_ = false;
};

}  // namespace

class ReadingState {
 public:
  ReadingState(const Stream& stream, const AnyBuffer& buffer)
      : device_(detail::RuntimeAccess::state(stream).device()), elements_(stream, buffer) {
    // Reading the log at the end would wait for all the work that has been queued by then.
    DeviceLog& log = device_.log();
    const DeviceLog::Channels unread = log.channels_of(detail::RuntimeAccess::state(stream));
    DeviceLog::for_each(unread & ~DeviceLog::set_of(DeviceLog::prints), [&](auto channel) {
      has_fault_.try_emplace(channel, stream,
                             log.buffer(channel).subbuffer(trace::log::has_fault, 1));
    });
  }

  [[nodiscard]] bool is_done() const {
    return elements_.is_done() &&
           std::ranges::all_of(has_fault_, [](const auto& flag) { return flag.second.is_done(); });
  }

  std::span<const std::byte> wait() {
    const std::scoped_lock lock(mutex_);
    const std::span<const std::byte> bytes = elements_.wait();
    if (std::exchange(has_delivered_, true)) return bytes;
    DeviceLog::Channels channels = DeviceLog::set_of(DeviceLog::prints);
    for (auto& [channel, flag] : has_fault_) {
      if (flag.wait().front() != std::byte{0}) channels |= DeviceLog::set_of(channel);
    }
    device_.deliver(device_.streams().this_threads(), channels);
    return bytes;
  }

 private:
  DeviceState& device_;
  Arrival elements_;
  std::map<DeviceLog::Channel, Arrival> has_fault_;
  base::Watched<std::mutex> mutex_;
  bool has_delivered_ = false;
};

}  // namespace runtime

std::shared_ptr<std::byte> detail::pin(const Device& device, Type type, std::size_t count) {
  if (count > (std::size_t{1} << 48U) / type.bytes()) {
    throw Error(ErrorKind::out_of_memory, "out of memory: the host has no room for " +
                                              std::to_string(count) + " elements of " +
                                              type.name());
  }
  return count == 0 ? nullptr : RuntimeAccess::state(device).transfers().pin(count * type.bytes());
}

std::shared_ptr<runtime::ReadingState> detail::start_reading(const Stream& stream,
                                                             const AnyBuffer& buffer) {
  return runtime::make_shared_on<runtime::ReadingState>(RuntimeAccess::state(stream).device(),
                                                        stream, runtime::redirect(buffer, false));
}
bool detail::is_done(runtime::ReadingState& reading) { return reading.is_done(); }
std::span<const std::byte> detail::wait(runtime::ReadingState& reading) { return reading.wait(); }

}  // namespace cubist
