#include "runtime/tuning/rehearsal.hpp"

#include <algorithm>

#include "cubist/runtime/cache.hpp"
#include "runtime/access.hpp"
#include "runtime/allocation.hpp"
#include "runtime/device_state.hpp"

namespace cubist::runtime {
namespace {

using detail::BufferAccess;

constexpr Type byte{Element::u8};
/// A copy keeps its original's address modulo this, so that both run the same kernel as fast.
constexpr std::size_t kept_alignment = 256;

// Addresses, not offsets: two adoptions of the user's memory may overlap.
std::uint64_t start_of(const AnyBuffer& buffer) { return BufferAccess::place(buffer).address(); }
std::uint64_t end_of(const AnyBuffer& buffer) { return start_of(buffer) + buffer.size_bytes(); }

bool contains(const AnyBuffer& whole, const AnyBuffer& part) {
  return whole.overlaps(part) && start_of(whole) <= start_of(part) && end_of(part) <= end_of(whole);
}

/// The bytes of two buffers that overlap.
AnyBuffer joined(const AnyBuffer& a, const AnyBuffer& b) {
  const AnyBuffer& first = start_of(a) <= start_of(b) ? a : b;
  Allocation* allocation = BufferAccess::allocation(first);
  allocation->retain();
  return BufferAccess::over(allocation, byte, std::max(end_of(a), end_of(b)) - start_of(first),
                            first.offset_bytes());
}

void change_caution(const AnyBuffer& buffer, Caution from, Caution to) {
  BufferAccess::allocation(buffer)->caution.compare_exchange_strong(from, to);
}

void copy_even_if_unwritten(const Stream& stream, const AnyBuffer& from, const AnyBuffer& to) {
  change_caution(from, Caution::unfilled, Caution::blank);
  if (!detail::RuntimeAccess::state(stream.device()).backend().audits_recordings()) {
    stream.copy(from, to);
    return;
  }
  // Such a device would report that the comparison of outputs reads unwritten memory.
  std::vector<std::byte> bytes(from.size_bytes());
  stream.read_bytes(from, bytes);
  stream.write_bytes(to, bytes);
}

}  // namespace

void Rehearsal::refill(const Stream& stream) {
  const auto stream_for = [&](const AnyBuffer& buffer) {
    return buffer.device() == stream.device() ? stream : Stream(buffer.device());
  };
  for (const AnyBuffer& wanted : std::exchange(wanted_, {})) {
    if (wanted.size() == 0) continue;
    AnyBuffer original = wanted.reinterpreted(byte);
    const auto is_joined = [&](const Copy& copy) { return copy.original.overlaps(wanted); };
    for (const Copy& copy : copies_) {
      if (is_joined(copy)) original = joined(original, copy.original);
    }
    const std::size_t skipped = start_of(original) % kept_alignment;
    const AnyBuffer scratch = stream_for(original).empty(byte, skipped + original.size());
    // Not earlier: if there is no room, the outputs must keep their copies.
    std::erase_if(copies_, is_joined);
    copies_.push_back({original, scratch.subbuffer(skipped, original.size())});
  }
  for (const Copy& copy : copies_) {
    copy_even_if_unwritten(stream_for(copy.original), copy.original, copy.scratch);
  }
}

AnyBuffer Rehearsal::copy_of(const AnyBuffer& buffer) const {
  for (const Copy& copy : copies_) {
    if (!contains(copy.original, buffer)) continue;
    return copy.scratch.subbuffer(start_of(buffer) - start_of(copy.original), buffer.size_bytes())
        .reinterpreted(buffer.element_type());
  }
  return buffer;
}

void Rehearsal::note_allocation(const AnyBuffer& buffer) {
  allocations_.insert(BufferAccess::allocation(buffer));
  if (is_warming_up()) change_caution(buffer, Caution::none, Caution::blank);
  if (outer_ != nullptr) outer_->note_allocation(buffer);
}

bool Rehearsal::owns(const AnyBuffer& buffer) const {
  return allocations_.contains(BufferAccess::allocation(buffer));
}

const AnyBuffer& Rehearsal::redirect(const AnyBuffer& buffer, bool is_written) {
  if (buffer.size() == 0) return buffer;
  // A write that does run clears this again.
  if (kind_ == Kind::warm_up && is_written)
    change_caution(buffer, Caution::blank, Caution::unfilled);
  if (kind_ == Kind::warm_up || owns(buffer)) return buffer;
  has_written_ = has_written_ || is_written;
  bool needs_copy = is_written;
  for (const Copy& copy : copies_) {
    if (copy.scratch.overlaps(buffer)) return buffer;  // it came back through a pointer
    if (contains(copy.original, buffer)) return views_.emplace_back(copy_of(buffer));
    needs_copy = needs_copy || copy.original.overlaps(buffer);
  }
  if (!needs_copy) return outer_ != nullptr ? outer_->redirect(buffer, false) : buffer;
  want_copy_of(buffer);
  throw NeedsCopy{};  // NOLINT(bugprone-std-exception-baseclass): the user's handlers must miss it
}

}  // namespace cubist::runtime

bool cubist::detail::is_warming_up() { return runtime::is_warming_up(); }

bool cubist::detail::is_in_tuning_trial() {
  return runtime::Rehearsal::current() != nullptr && !runtime::is_warming_up();
}

void cubist::detail::warm_up(void (*call)(const void*), const void* function) {
  runtime::Rehearsal(runtime::Rehearsal::Kind::warm_up).run([&] { call(function); });
}
