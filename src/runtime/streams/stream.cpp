#include "cubist/runtime/stream.hpp"

#include <string>
#include <utility>

#include "cubist/error.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/copies.hpp"
#include "runtime/streams/device_state.hpp"
#include "runtime/streams/events.hpp"
#include "runtime/streams/rehearsal.hpp"

namespace cubist {
namespace {

using detail::RuntimeAccess;

const runtime::EventState& state_of(const std::shared_ptr<const runtime::EventState>& event) {
  if (event == nullptr) throw Error(ErrorKind::invalid_argument, "the event has been moved from");
  runtime::require_usable(*event->device);
  return *event;
}

/// While it lives, the buffers have been redirected for any rehearsal, and the profile is timing.
struct Transferring {
  Transferring(const Stream& stream, std::string_view name, std::size_t bytes)
      : span(stream, Activity::transfer, name, {.bytes = static_cast<double>(bytes)}) {}

  runtime::Span span;
  runtime::Rehearsal::Pause pause;
};

}  // namespace

bool Event::is_done() const { return runtime::has_happened(*state_of(state_).event); }

void Event::sync() const {
  const auto& [device, event, stream, commands, unread_channels] = state_of(state_);
  runtime::wait_for(*event);
  // Reading the log would wait for later work too, so a busy stream keeps its reports.
  const bool is_immediate = device->backend().traits().is_immediate;
  if ((unread_channels == 0 && !is_immediate) || !stream->is_idle_after(commands)) return;
  if (is_immediate) stream->sync();  // `check` keeps its findings apart from the log
  device->log().deliver(*stream, unread_channels);
}

double Event::seconds_since(const Event& start) const {
  state_of(state_).device->require_own(*state_of(start.state_).device, "the start", "the end");
  runtime::wait_for(*start.state_->event);
  runtime::wait_for(*state_->event);
  double seconds = 0;
  runtime::call_driver([&] { seconds = state_->event->seconds_since(*start.state_->event); });
  return seconds;
}

Stream::Stream(const Device& device)
    : Stream(RuntimeAccess::state(device).streams().this_threads(), true) {
  state_->device().streams().retain(*state_);
}

Stream Stream::create(const Device& device) {
  return {RuntimeAccess::state(device).streams().acquire(), true};
}

Stream::Stream(const Stream& other) noexcept : Stream(*other.state_, true) {
  state_->device().streams().retain(*state_);
}

Stream& Stream::operator=(const Stream& other) noexcept {
  Stream copy(other);
  std::swap(state_, copy.state_);
  std::swap(is_counted_, copy.is_counted_);
  return *this;
}

Stream::~Stream() {
  if (is_counted_) state_->device().streams().release(*state_);
}

Device AnyBuffer::device() const {
  if (allocation_ == nullptr)
    throw Error(ErrorKind::invalid_argument, "the buffer is on no device");
  return RuntimeAccess::handle(runtime::device_of(*allocation_));
}

void AnyBuffer::read_bytes(std::span<std::byte> bytes) const {
  if (allocation_ == nullptr) return runtime::require_size(*this, bytes.size());
  runtime::require_no_capture_by_this_thread(runtime::device_of(*allocation_), "read a buffer");
  Stream(device()).read_bytes(*this, bytes);
}

void AnyBuffer::write_bytes(std::span<const std::byte> bytes) const {
  if (allocation_ == nullptr) return runtime::require_size(*this, bytes.size());
  Stream(device()).write_bytes(*this, bytes);
}

Device Stream::device() const { return RuntimeAccess::handle(state_->device()); }
bool Stream::is_capturing() const { return RuntimeAccess::state(*this).is_capturing(); }

void Stream::sync() const {
  if (state_->device().is_closed()) return;  // the exit has waited already
  state_->require_no_capture("wait for the stream");
  state_->sync();
  state_->device().deliver(*state_);
}

Event Stream::record() const {
  state_->require_no_capture("record an event");
  return RuntimeAccess::handle(runtime::make_shared_on<runtime::EventState>(
      state_->device(), &state_->device(), state_->record(hal::Timing::on), state_,
      state_->commands(), state_->device().log().channels_of(*state_)));
}

void Stream::wait(const Event& event) const {
  state_->require_no_capture("wait for an event");
  const runtime::EventState& awaited = state_of(RuntimeAccess::state(event));
  if (awaited.device != &state_->device()) return event.sync();
  state_->run({}, [&](hal::Queue& queue) { queue.wait(*awaited.event); });
}

AnyBuffer Stream::empty(Type type, std::size_t count) const {
  AnyBuffer buffer = state_->allocate(type, count);
  runtime::note_allocation(buffer);
  return buffer;
}

AnyBuffer Stream::zeros(Type type, std::size_t count) const {
  AnyBuffer buffer = empty(type, count);
  runtime::clear_new(*state_, buffer);
  return buffer;
}

void Stream::clear(const AnyBuffer& buffer) const {
  if (runtime::skips_write_to(buffer)) return;
  state_->device().require_own(buffer, "the buffer", "the stream");
  const AnyBuffer& target = runtime::redirect(buffer, true);
  const Transferring transferring(*this, "clear", buffer.size_bytes());
  runtime::clear(*state_, target);
}

void Stream::copy(const AnyBuffer& from, const AnyBuffer& to) const {
  if (from.size() != to.size() || (from.size() != 0 && from.element_type() != to.element_type())) {
    const auto describe = [](const AnyBuffer& buffer) {
      return std::to_string(buffer.size()) + " elements of " + buffer.element_type().name();
    };
    throw Error(ErrorKind::invalid_argument,
                "cannot copy " + describe(from) + " to " + describe(to) +
                    ": use subbuffer to copy a part, and reinterpreted to copy bits");
  }
  if (from.size() == 0 || runtime::skips_write_to(to)) return;
  const AnyBuffer& source = runtime::redirect(from, false);
  const AnyBuffer& target = runtime::redirect(to, true);
  const Transferring transferring(*this, "copy", to.size_bytes());
  runtime::copy(*state_, source, target);
}

void Stream::read_bytes(const AnyBuffer& buffer, std::span<std::byte> bytes) const {
  runtime::require_size(buffer, bytes.size());
  runtime::DeviceState& device = state_->device();
  device.require_own(buffer, "the buffer", "the stream");
  state_->require_no_capture("read a buffer");
  if (bytes.empty()) return sync();
  const AnyBuffer& source = runtime::redirect(buffer, false);
  const Transferring transferring(*this, "read", bytes.size());
  device.transfers().read(*state_, source, bytes);
  device.deliver(*state_);
}

void Stream::write_bytes(const AnyBuffer& buffer, std::span<const std::byte> bytes) const {
  runtime::require_size(buffer, bytes.size());
  if (runtime::skips_write_to(buffer)) return;
  runtime::DeviceState& device = state_->device();
  device.require_own(buffer, "the buffer", "the stream");
  if (bytes.empty()) return;
  const AnyBuffer& target = runtime::redirect(buffer, true);
  const Transferring transferring(*this, "write", bytes.size());
  if (!is_capturing()) {
    device.transfers().write(*state_, target, bytes);
    return;
  }
  // The graph keeps the bytes in a buffer of its own. One from the pool might have to wait for a
  // stream that its owner is capturing.
  const AnyBuffer kept =
      state_->has_capture()
          ? device.allocate(*state_, buffer.element_type(), buffer.size())
          : detail::BufferAccess::over(
                new runtime::LoneAllocation(&device, device.backend().allocate(bytes.size()),
                                            bytes.size()),
                buffer.element_type(), buffer.size());
  device.transfers().write(*state_, kept, bytes);
  copy(kept, target);
}

}  // namespace cubist
