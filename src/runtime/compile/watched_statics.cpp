#include "runtime/compile/watched_statics.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace cubist::runtime {
namespace {

using Address = std::uintptr_t;
using trace::peek;

constexpr std::size_t word_bytes = sizeof(std::uint32_t);
constexpr std::size_t object_bytes = 256;
constexpr std::size_t most_vector_bytes = 16384;

bool is_readable(Address address) {
  std::byte byte{};
  return base::try_to_read(address, {&byte, 1});
}

/// Its upper half may then change alone, and is no neighbour.
bool may_be_double(trace::HostCode::Static variable) {
  if (!variable.may_be_wide || variable.address % sizeof(double) != 0 ||
      variable.address + sizeof(double) > variable.end) {
    return false;
  }
  const double magnitude = std::abs(peek<double>(variable.address));
  return magnitude > 1e-30 && magnitude < 1e30;
}

/// The elements of a `std::vector`, or the start of whatever else a pointer leads to.
base::AddressRange pointee_of(trace::HostCode::Static variable) {
  const auto pointer = [&](std::size_t k) {
    const Address at = variable.address + (k * sizeof(Address));
    return at % sizeof(Address) == 0 && at + sizeof(Address) <= variable.end ? peek<Address>(at)
                                                                             : 0;
  };
  const Address start = pointer(0);
  if (start == 0 || start % word_bytes != 0 || !is_readable(start)) return {};
  const Address end = std::min(pointer(1), start + most_vector_bytes);
  const bool is_vector = start < end && pointer(1) <= pointer(2) && is_readable(end - 1);
  if (is_vector) return {start, end};
  const auto page_bytes = static_cast<Address>(getpagesize());
  return {start, std::min(start + object_bytes, (start | (page_bytes - 1)) + 1)};
}

}  // namespace

WatchedStatics::WatchedStatics(std::span<const trace::HostCode::Static> statics)
    : statics_(statics.begin(), statics.end()) {
  copy();
}

__attribute__((no_sanitize("address", "thread"))) bool WatchedStatics::have_changed(
    const Words& words, Address now_at) {
  if (now_at == 0) return true;
  using Word __attribute__((may_alias)) = std::uint32_t;
  const auto* now = reinterpret_cast<const Word*>(now_at);
  std::uint32_t difference = 0;
  for (std::size_t k = 0; k < words.values.size(); ++k) difference |= now[k] ^ words.values[k];
  return difference != 0;
}

// The pointer may dangle. Only the main heap, below the program break, is sure to be mapped still.
Address WatchedStatics::locate_pointee(const Words& words) const {
  static const Address program = getauxval(AT_PHDR);
  const Address end = words.address + (words.values.size() * word_bytes);
  if (words.address > program && end <= reinterpret_cast<Address>(sbrk(0))) return words.address;
  copy_of_pointee_.resize(words.values.size());
  return base::try_to_read(words.address, std::as_writable_bytes(std::span(copy_of_pointee_)))
             ? reinterpret_cast<Address>(copy_of_pointee_.data())
             : 0;
}

bool WatchedStatics::have_changed() const {
  const auto in_place = [](const Words& words) { return have_changed(words, words.address); };
  return std::ranges::any_of(named_, in_place) || std::ranges::any_of(following_, in_place) ||
         std::ranges::any_of(pointed_to_, [&](const Words& words) {
           return have_changed(words, locate_pointee(words));
         });
}

void WatchedStatics::accept() {
  if (!have_changed()) return;
  const auto let_go_changed = [&](const Words& words, Address now_at) {
    for (std::size_t k = 0; now_at != 0 && k < words.values.size(); ++k) {
      if (peek<std::uint32_t>(now_at + (k * word_bytes)) != words.values[k]) {
        let_go_.insert(words.address + (k * word_bytes));
      }
    }
  };
  for (const Words& words : following_) let_go_changed(words, words.address);
  for (const Words& words : pointed_to_) let_go_changed(words, locate_pointee(words));
  copy();
}

void WatchedStatics::drop_changed_since(const WatchedStatics& earlier) {
  std::vector<trace::HostCode::Static> kept;
  for (std::size_t k = 0; k < statics_.size(); ++k) {
    const Words& words = earlier.named_[k];
    if (!have_changed(words, words.address)) kept.push_back(statics_[k]);
  }
  if (kept.size() == statics_.size()) return;
  statics_ = std::move(kept);
  copy();
}

void WatchedStatics::copy_guess(std::vector<Words>& to, base::AddressRange range,
                                Address now_at) const {
  for (Address at = range.start; at < range.end; at += word_bytes) {
    if (let_go_.contains(at)) continue;
    if (to.empty() || to.back().address + (to.back().values.size() * word_bytes) != at) {
      to.push_back({at, {}});
    }
    to.back().values.push_back(peek<std::uint32_t>(now_at + (at - range.start)));
  }
}

void WatchedStatics::copy() {
  named_.clear();
  following_.clear();
  pointed_to_.clear();
  Address copied = 0;
  for (const trace::HostCode::Static variable : statics_) {
    const Address first = variable.address & ~(word_bytes - 1);
    named_.push_back({first, {peek<std::uint32_t>(first)}});
    const base::AddressRange pointee = pointee_of(variable);
    if (pointee.start != 0 || may_be_double(variable)) {
      named_.back().values.push_back(peek<std::uint32_t>(first + word_bytes));
    }
    copy_of_pointee_.resize((pointee.end - pointee.start + word_bytes - 1) / word_bytes);
    if (pointee.start != 0 &&
        base::try_to_read(pointee.start, std::as_writable_bytes(std::span(copy_of_pointee_)))) {
      copy_guess(pointed_to_, pointee, reinterpret_cast<Address>(copy_of_pointee_.data()));
    }
    const Address start = std::max(first, copied);
    copy_guess(following_, {start, variable.end}, start);
    copied = std::max(copied, (variable.end + word_bytes - 1) & ~(word_bytes - 1));
  }
}

}  // namespace cubist::runtime
