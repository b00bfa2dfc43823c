#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "trace/search/forks.hpp"

namespace cubist::trace {

/// Pairwise coverage: plans runs until each arm has been followed by each other that can follow it.
/// A host variable that one arm sets then shows in whichever arm reads it.
///
/// Arms within one iteration come first, and then those that follow in the next iteration of a
/// loop.
class Pairs {
 public:
  /// The table is quadratic. A larger kernel is left to random runs.
  static constexpr std::size_t max_forks = 2048;

  explicit Pairs(const Forks& forks);

  /// False when no pair is left.
  bool plan_run();
  [[nodiscard]] int way_through(std::size_t fork, Random& random) const;
  void note(Choice choice);

 private:
  using Word = std::uint64_t;
  static constexpr std::size_t word_bits = 64;

  /// Here arms are numbered in the order of the program.
  [[nodiscard]] std::size_t arm_of(Choice choice) const;
  [[nodiscard]] Choice choice_of(std::size_t arm) const;
  [[nodiscard]] bool was_taken(std::size_t arm) const;
  /// The word of `later`'s row that has the bit of `earlier`.
  Word& cell(std::size_t earlier, std::size_t later);
  [[nodiscard]] std::optional<std::size_t> common_loop(Choice a, Choice b) const;
  [[nodiscard]] bool can_follow(Choice earlier, Choice later) const;
  bool find_open_pair();
  void rule_out_skipped();
  void steer_to(Choice target);

  const Forks& forks_;
  std::vector<std::size_t> ranks_;     ///< By fork: its place in the program.
  std::vector<std::size_t> in_order_;  ///< The inverse.
  std::size_t arms_;
  std::size_t row_words_;
  std::vector<Word> preceded_;  ///< A row for each arm: those that some run took before it.
  bool across_trips_ = false;
  std::size_t earlier_ = 0;
  std::size_t later_ = 0;
  bool has_run_ = false;

  // The current run.
  std::vector<Word> taken_;
  std::vector<std::optional<int>> wanted_;  ///< By fork.
};

}  // namespace cubist::trace
