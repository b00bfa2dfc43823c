#include "runtime/watched_statics.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "trace/modules.hpp"

namespace cubist::runtime {
namespace {

using Address = std::uintptr_t;
using trace::peek;

constexpr std::size_t word_bytes = sizeof(std::uint32_t);
constexpr std::size_t object_bytes = 256;
constexpr std::size_t most_vector_bytes = 16384;

/// The kernel does the reading, since memory may be mapped without access, as a GPU's is.
bool is_readable(Address address) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{reinterpret_cast<void*>(address), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

/// The elements of a `std::vector`, or the start of whatever else a pointer leads to.
trace::AddressRange pointee_of(trace::HostCode::Static variable) {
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
    const Words& words) {
  using Word __attribute__((may_alias)) = std::uint32_t;
  const auto* now = reinterpret_cast<const Word*>(words.address);
  std::uint32_t difference = 0;
  for (std::size_t k = 0; k < words.values.size(); ++k) difference |= now[k] ^ words.values[k];
  return difference != 0;
}

bool WatchedStatics::have_changed() const {
  const auto any = [](const std::vector<Words>& all) {
    return std::ranges::any_of(all, [](const Words& words) { return have_changed(words); });
  };
  return any(named_) || any(following_) || any(pointed_to_);
}

void WatchedStatics::accept() {
  if (!have_changed()) return;
  const auto let_go_changed = [&](const std::vector<Words>& guesses) {
    for (const auto& [address, values] : guesses) {
      for (std::size_t k = 0; k < values.size(); ++k) {
        const Address at = address + (k * word_bytes);
        if (peek<std::uint32_t>(at) != values[k]) let_go_.insert(at);
      }
    }
  };
  let_go_changed(following_);
  if (std::ranges::none_of(named_, [](const Words& words) { return have_changed(words); })) {
    let_go_changed(pointed_to_);
  }
  copy();
}

void WatchedStatics::copy_guess(std::vector<Words>& to, Address start, Address end) const {
  for (Address at = start; at < end; at += word_bytes) {
    if (let_go_.contains(at)) continue;
    if (to.empty() || to.back().address + (to.back().values.size() * word_bytes) != at) {
      to.push_back({at, {}});
    }
    to.back().values.push_back(peek<std::uint32_t>(at));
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
    if (const trace::AddressRange pointee = pointee_of(variable); pointee.start != 0) {
      named_.back().values.push_back(peek<std::uint32_t>(first + word_bytes));
      copy_guess(pointed_to_, pointee.start, pointee.end);
    }
    copy_guess(following_, std::max(first, copied), variable.end);
    copied = std::max(copied, (variable.end + word_bytes - 1) & ~(word_bytes - 1));
  }
}

}  // namespace cubist::runtime
