#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <random>
#include <unordered_map>
#include <vector>

#include "trace/record.hpp"

namespace cubist::trace {

/// How hard to look for host variables that a kernel changes under device control.
struct Sampling {
  int runs;                ///< The most runs along random paths.
  int trips;               ///< The most trips in each loop's long run.
  std::size_t operations;  ///< The budget of each of the two.
};
inline constexpr Sampling no_sampling{0, 0, 0};
inline constexpr Sampling usual_sampling{256, 256, 40'000};
inline constexpr Sampling thorough_sampling{512, 4096, 4'000'000};

/// Chooses the way through each branch and loop, run after run: first until every way has been
/// taken, then once through each loop for many trips, then at random.
class Paths {
 public:
  explicit Paths(Sampling sampling) : sampling_(sampling) {}

  /// Prepares another run; false when there have been enough.
  bool plan_next_run();
  void count_operation() { ++operations_; }

  struct Choice {
    std::size_t fork;
    int way;
  };
  /// Way 0 is the first arm. `parent` is the choice that led into the enclosing block.
  Choice choose_arm(OpId branch, std::optional<Choice> parent) {
    return choose(branch, parent, 2, false);
  }

  struct Trips {
    Choice choice;
    int count;
  };
  /// `trip_landing` is where a `continue` of this loop lands.
  Trips choose_trips(OpId loop, std::optional<Choice> parent, bool endless, bool inside_long_run,
                     int trip_landing);
  /// Whether a long run that has `left` trips to go should end now.
  [[nodiscard]] bool should_cut_short(int left) const;

  static constexpr int falls_through = std::numeric_limits<int>::max();
  /// Notes how control left this way. The lower the `landing` of a jump, the further it went.
  void note_leaving(Choice choice, int landing);

 private:
  enum class Phase : std::uint8_t { first_run, cover, long_loops, random };
  static constexpr std::size_t no_step = std::numeric_limits<std::size_t>::max();

  /// Routes share their beginnings, so they are kept as a tree.
  struct Step {
    std::size_t previous;
    int way;
  };
  struct Fork {
    int ways;
    bool awaits_long_run;
    std::size_t route;  ///< The last step of a run that got here.
    std::optional<Choice> parent;
    std::array<bool, 3> taken{};
    std::array<int, 3> untaken_inside{};  ///< By way: the untaken ways of the forks nested in it.
    std::array<bool, 3> was_left{};
    /// By way: the nearest that has been seen, to which the choices inside it can steer.
    std::array<int, 3> landing{falls_through, falls_through, falls_through};
  };

  Choice choose(OpId id, std::optional<Choice> parent, int ways, bool is_loop);
  void take(Fork& fork, int way);
  void add_untaken(std::optional<Choice> parent, int count);
  int free_choice(const Fork& fork);
  void route_to(const Fork& fork, int way);
  bool plan_covering_run();
  bool plan_long_run();
  bool plan_random_run();
  void start(Phase phase);

  Sampling sampling_;
  Phase phase_ = Phase::first_run;
  std::vector<Fork> forks_;
  std::unordered_map<OpId, std::size_t> fork_of_;
  std::vector<Step> steps_;
  std::size_t cursor_ = 0;  ///< Forks before this one are finished in this phase.
  int runs_ = 0;            ///< In this phase.
  std::size_t operations_ = 0;

  std::vector<int> forced_;   ///< The ways this run must still take, last first.
  std::vector<int> unsaved_;  ///< The ways it has taken since `last_step_`.
  std::size_t last_step_ = no_step;
  int long_loop_landing_ = falls_through;
  std::minstd_rand random_;  // NOLINT(bugprone-random-generator-seed): recordings must repeat
};

}  // namespace cubist::trace
