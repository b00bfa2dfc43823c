#include "trace/search/stack_watch.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

#include "trace/search/host_code.hpp"

namespace cubist::trace {
namespace {

constexpr std::size_t words_per_slot = 4;
constexpr std::size_t many_states = 32;
constexpr int long_streak = 16;
/// Beyond this, the two ends are on different stacks.
constexpr std::size_t most_stack_bytes = std::size_t{1} << 26U;

std::size_t slots_in(StackRange stack) {
  const std::size_t bytes =
      reinterpret_cast<std::uintptr_t>(stack.high) - reinterpret_cast<std::uintptr_t>(stack.low);
  return bytes < most_stack_bytes ? bytes / sizeof(std::uint64_t) : 0;
}

std::uint64_t slot_of(StackRange stack, std::size_t slot) {
  return peek<std::uint64_t>(reinterpret_cast<std::uintptr_t>(stack.low) + (8 * slot));
}

std::uint16_t word_of(std::uint64_t slot, std::size_t word) {
  return static_cast<std::uint16_t>(slot >> (16 * (word % words_per_slot)));
}

std::uint64_t hash_of(std::uint32_t word, std::uint16_t value) {
  const std::uint64_t mixed = ((std::uint64_t{word} << 16U) + value) * 0x9e37'79b9'7f4a'7c15U;
  return mixed ^ (mixed >> 29U);
}

bool has(std::span<const std::uint32_t> words, std::uint32_t word) {
  return std::ranges::count(words, word) != 0;
}

}  // namespace

bool Suspects::is_confirmed() const {
  std::map<std::uint32_t, std::uint16_t> state;
  std::set<decltype(state)> states;
  for (std::size_t k = 0; k < changes_.size(); ++k) {
    const auto [word, trip, value] = changes_[k];
    if (!has(refuted_, word)) state[word] = value;
    if (k + 1 == changes_.size() || changes_[k + 1].trip != trip) states.insert(state);
  }
  return states.size() >= least_states_;
}

void Suspects::compare(StackRange stack) {
  for (; next_ < changes_.size() && changes_[next_].trip == trip_; ++next_) {
    const auto [word, trip, value] = changes_[next_];
    const std::size_t slot = word / words_per_slot;
    const bool repeats = slot < slots_in(stack) && word_of(slot_of(stack, slot), word) == value;
    if (!repeats && !has(refuted_, word)) refuted_.push_back(word);
  }
  ++trip_;
}

void StackWatch::restart() {
  changes_.clear();
  long_streaks_.clear();
  std::ranges::fill(streaks_, 0);
  hashes_.assign(1, hash_);
}

void StackWatch::observe(StackRange stack) {
  const bool has_last = trip_ != 0 && last_.size() == slots_in(stack);
  last_.resize(slots_in(stack));
  streaks_.resize(last_.size() * words_per_slot);
  for (std::size_t slot = 0; slot < last_.size(); ++slot) {
    const std::uint64_t now = slot_of(stack, slot);
    const std::uint64_t before = std::exchange(last_[slot], now);
    if (now == before || !has_last) continue;
    for (std::uint32_t word = slot * words_per_slot; word < (slot + 1) * words_per_slot; ++word) {
      const std::uint16_t from = word_of(before, word);
      const std::uint16_t to = word_of(now, word);
      if (from == to || has(ignored_, word)) continue;
      changes_.push_back({word, trip_, to});
      hash_ += hash_of(word, to) - hash_of(word, from);
      int& streak = streaks_[word];
      streak = to > from ? std::max(streak, 0) + 1 : std::min(streak, 0) - 1;
      if (std::abs(streak) == long_streak) long_streaks_.push_back(word);
    }
  }
  has_repeated_ = has_last && std::ranges::count(hashes_, hash_) != 0;
  hashes_.push_back(hash_);
  ++trip_;
}

bool StackWatch::holds_address(std::uint32_t word) const {
  const std::uint64_t value = last_[word / words_per_slot];
  // A small counter in one half may look like an address that a GPU's driver or a sanitizer maps.
  const std::uint64_t upper = value >> 32U;
  if (static_cast<std::uint32_t>(value) < (1U << 16U) || (upper != 0 && upper < (1U << 13U)))
    return false;
  const auto page_bytes = static_cast<std::uint64_t>(getpagesize());
  unsigned char is_resident = 0;
  return value % alignof(void*) == 0 &&
         mincore(reinterpret_cast<void*>(value - (value % page_bytes)), 1, &is_resident) == 0;
}

std::vector<std::uint32_t> StackWatch::changed_words() const {
  std::set<std::uint32_t> changed;
  for (const StackChange& change : changes_) changed.insert(change.word);
  return {changed.begin(), changed.end()};
}

void StackWatch::ignore_addresses() {
  for (const std::uint32_t word : changed_words()) {
    if (holds_address(word)) ignored_.push_back(word);
  }
}

Suspects StackWatch::among(std::vector<std::uint32_t> words, std::size_t least_states) {
  std::erase_if(words,
                [&](std::uint32_t word) { return has(ignored_, word) || holds_address(word); });
  std::vector<StackChange> theirs;
  if (!words.empty()) {
    std::ranges::copy_if(changes_, std::back_inserter(theirs),
                         [&](const StackChange& change) { return has(words, change.word); });
  }
  return {std::move(theirs), least_states};
}

Suspects StackWatch::restless() { return among(changed_words(), many_states); }

Suspects StackWatch::monotonic() { return among(std::exchange(long_streaks_, {}), long_streak); }

}  // namespace cubist::trace
