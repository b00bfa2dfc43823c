#include "runtime/tuning/trial.hpp"

#include <algorithm>

#include "runtime/memory/allocation.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"
#include "runtime/tuning/kernels.hpp"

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

void Trial::refill(const Stream& stream) {
  has_written_ = false;
  views_.clear();
  const auto stream_for = [&](const AnyBuffer& buffer) {
    return has_decoys_ || buffer.device() == stream.device() ? stream : Stream(buffer.device());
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
    copies_.push_back(
        {original, scratch.subbuffer(skipped, original.size()), wanted.element_type()});
  }
  for (Copy& copy : copies_) {
    if (!has_decoys_) {
      copy_even_if_unwritten(stream_for(copy.original), copy.original, copy.scratch);
    } else if (std::exchange(copy.is_stale, false)) {
      fill_decoy(stream, copy.scratch, copy.type, start_of(copy.original));
    }
  }
}

AnyBuffer Trial::copy_of(const AnyBuffer& buffer) const {
  for (const Copy& copy : copies_) {
    if (!contains(copy.original, buffer)) continue;
    return copy.scratch.subbuffer(start_of(buffer) - start_of(copy.original), buffer.size_bytes())
        .reinterpreted(buffer.element_type());
  }
  return buffer;
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): a copy would cost every launch a refcount
const AnyBuffer& Trial::substitute(const AnyBuffer& buffer, bool is_written) {
  if (owns(buffer)) return buffer;
  has_written_ = has_written_ || is_written;
  bool needs_copy = is_written || has_decoys_;
  for (Copy& copy : copies_) {
    copy.is_stale |= is_written && copy.original.overlaps(buffer);
    if (copy.scratch.overlaps(buffer)) return buffer;  // it came back through a pointer
    if (contains(copy.original, buffer)) return views_.emplace_back(copy_of(buffer));
    needs_copy = needs_copy || copy.original.overlaps(buffer);
  }
  if (!needs_copy) return outer() != nullptr ? outer()->substitute(buffer, false) : buffer;
  want_copy_of(buffer);
  throw NeedsCopy{};  // NOLINT(bugprone-std-exception-baseclass): the user's handlers must miss it
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

}  // namespace cubist::runtime
