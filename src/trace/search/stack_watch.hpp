#pragma once

// Finds the host variables that a device loop changes, whatever they are later compared with, by
// comparing the kernel's stack frames at each back edge.
//
// A correct iteration leaves only dead temporaries behind. While the iterations take one path those
// repeat, and while the paths vary they go back and forth. A counter does neither.

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace cubist::trace {

struct StackRange {
  const void* low;
  const void* high;
};

/// A new value in one word of the stack. Words are short, so that a narrow counter has its own.
struct StackChange {
  std::uint32_t word;
  std::uint32_t trip;
  std::uint16_t value;
};

/// The changes of some words, by iteration, which another run of the same path is to repeat. What
/// allocators and the tracer leave in padding may drift too, but not in the same way twice.
class Suspects {
 public:
  Suspects() = default;
  /// They are confirmed if the words that do repeat go through `least_states` between them.
  Suspects(std::vector<StackChange> changes, std::size_t least_states)
      : changes_(std::move(changes)), least_states_(least_states) {}

  [[nodiscard]] bool empty() const { return changes_.empty(); }
  [[nodiscard]] std::span<const std::uint32_t> refuted() const { return refuted_; }
  /// For each iteration of the second run.
  void compare(StackRange stack);
  [[nodiscard]] bool is_confirmed() const;

 private:
  std::vector<StackChange> changes_;
  std::size_t least_states_ = 0;
  std::vector<std::uint32_t> refuted_;
  std::size_t next_ = 0;
  std::uint32_t trip_ = 0;
};

class StackWatch {
 public:
  explicit StackWatch(std::vector<std::uint32_t> ignored) : ignored_(std::move(ignored)) {}

  /// Forgets the changes so far.
  void restart();
  void observe(StackRange stack);
  void skip_trip() { ++trip_; }

  /// Whether the stack is as it was at an earlier iteration since the restart.
  [[nodiscard]] bool has_repeated() const { return has_repeated_; }
  /// From now on, disregards the words that hold addresses which have changed.
  void ignore_addresses();
  /// All the words that have changed, for a stack that does not repeat.
  Suspects restless();
  /// The words that have risen, or fallen, many times in a row.
  Suspects monotonic();

 private:
  [[nodiscard]] bool holds_address(std::uint32_t word) const;
  [[nodiscard]] Suspects among(std::vector<std::uint32_t> words, std::size_t least_states);
  [[nodiscard]] std::vector<std::uint32_t> changed_words() const;

  std::vector<std::uint32_t> ignored_;
  std::uint32_t trip_ = 0;
  std::vector<std::uint64_t> last_;
  std::vector<StackChange> changes_;
  std::vector<int> streaks_;  ///< By word: its latest rises in a row, or minus its falls.
  std::vector<std::uint32_t> long_streaks_;
  std::uint64_t hash_ = 0;
  std::vector<std::uint64_t> hashes_;
  bool has_repeated_ = false;
};

}  // namespace cubist::trace
