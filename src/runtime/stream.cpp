#include "cubist/runtime/stream.hpp"

#include <chrono>

#include "runtime/access.hpp"
#include "runtime/device_state.hpp"

namespace cubist {

using detail::RuntimeAccess;

struct runtime::EventState {
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
};

bool Event::is_done() const { return state_ != nullptr; }
void Event::sync() const {}
double Event::seconds_since(const Event& start) const {
  return std::chrono::duration<double>(state_->time - start.state_->time).count();
}

Stream::Stream(const Device& device) : Stream(RuntimeAccess::state(device).stream(), false) {}
Stream Stream::create(const Device& device) { return device; }
Stream::Stream(const Stream& other) noexcept : Stream(*other.state_, other.is_counted_) {}
Stream& Stream::operator=(const Stream& other) noexcept = default;
Stream::~Stream() = default;

Device Stream::device() const { return RuntimeAccess::handle(state_->device()); }
bool Stream::is_capturing() const { return false; }
void Stream::sync() const { device().sync(); }
Event Stream::record() const {
  sync();
  return RuntimeAccess::handle(std::make_shared<runtime::EventState>());
}
void Stream::wait(const Event& event) const { event.sync(); }

AnyBuffer Stream::empty(Type type, std::size_t count) const { return device().empty(type, count); }
AnyBuffer Stream::zeros(Type type, std::size_t count) const { return device().zeros(type, count); }
void Stream::clear(const AnyBuffer& buffer) const {
  buffer.write_bytes(std::vector<std::byte>(buffer.size_bytes()));
}
void Stream::copy(const AnyBuffer& from, const AnyBuffer& to) const {
  std::vector<std::byte> bytes(from.size_bytes());
  from.read_bytes(bytes);
  to.write_bytes(bytes);
}
void Stream::read_bytes(const AnyBuffer& buffer, std::span<std::byte> bytes) const {
  buffer.read_bytes(bytes);
}
void Stream::write_bytes(const AnyBuffer& buffer, std::span<const std::byte> bytes) const {
  buffer.write_bytes(bytes);
}

}  // namespace cubist
