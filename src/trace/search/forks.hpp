#pragma once

// A kernel's device branches and loops, as a tree of *forks*.

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <optional>
#include <random>
#include <vector>

namespace cubist::trace {

/// Where control lands if it does not jump. The lower a landing, the further the jump went.
inline constexpr int falls_through = std::numeric_limits<int>::max();

/// A way of a branch is one of its arms. A loop's ways are one iteration, two and none.
struct Choice {
  std::size_t fork;
  int way;
};

using Random = std::minstd_rand;

struct Fork {
  static constexpr int twice = 1;
  static constexpr int never = 2;

  int ways;
  std::optional<Choice> parent;        ///< The choice that leads into the block that holds it.
  std::optional<std::size_t> loop;     ///< The innermost one around it.
  std::optional<int> trip_landing;     ///< If it is a loop: where its `continue` lands.
  std::size_t route;                   ///< The last step of a run that got here.
  std::vector<std::size_t> members{};  ///< The forks whose innermost loop it is.

  std::array<bool, 3> taken{};
  std::array<int, 3> untaken_inside{};  ///< By way: the untaken ways of the forks nested in it.
  std::array<bool, 3> was_left{};
  /// By way: the nearest that has been seen, to which the choices inside it can steer.
  std::array<int, 3> landing{falls_through, falls_through, falls_through};
  /// By arm: the runs that it takes to enter every block inside.
  std::array<int, 2> leaves{1, 1};
  bool awaits_long_run = false;

  [[nodiscard]] bool is_loop() const { return trip_landing.has_value(); }
  /// A loop's arms are its body and the path that skips it, which an endless one lacks.
  [[nodiscard]] int arms() const { return is_loop() ? ways - 1 : 2; }
  [[nodiscard]] int arm_of(int way) const { return is_loop() ? way / never : way; }
  [[nodiscard]] int way_into(int arm) const { return is_loop() ? arm * never : arm; }

  /// Each arm of an else-if chain is as likely as any other.
  [[nodiscard]] int random_way(Random& random) const {
    const auto leaf = static_cast<int>(random() % static_cast<unsigned>(leaves[0] + leaves[1]));
    return way_into(leaf < leaves[0] ? 0 : arms() - 1);
  }
  /// `way`, unless it jumps past `least_landing` and another goes less far.
  [[nodiscard]] int going_on(int way, int least_landing = falls_through) const {
    if (landing[way] >= least_landing) return way;
    for (int other = 0; other < ways; ++other) {
      // A second iteration gets no further, and in a nest the iterations would multiply.
      if (landing[other] > landing[way] && !(is_loop() && other == twice)) way = other;
    }
    return way;
  }
};

/// In the order in which they were first met, so each comes after those around it.
using Forks = std::vector<Fork>;

/// Numbers the arms of all forks.
inline std::size_t arm_number(const Forks& forks, Choice choice) {
  return (2 * choice.fork) + forks[choice.fork].arm_of(choice.way);
}

/// Calls `visit` with the choices that lead to `target`, innermost first. Loops run once.
template <class Visit>
void for_each_step_to(const Forks& forks, Choice target, const Visit& visit) {
  for (std::optional<Choice> at = target; at; at = forks[at->fork].parent) {
    const Fork& fork = forks[at->fork];
    visit(Choice{at->fork, fork.way_into(fork.arm_of(at->way))});
  }
}

}  // namespace cubist::trace
