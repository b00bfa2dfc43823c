#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "trace/record/record.hpp"
#include "trace/search/forks.hpp"
#include "trace/search/host_code.hpp"
#include "trace/search/long_run.hpp"
#include "trace/search/pairs.hpp"

namespace cubist::trace {

/// How hard to look for host state, beyond the search that every user's kernel gets.
struct Sampling {
  int runs;                   ///< The most runs along random paths.
  int trips;                  ///< The most iterations along random paths in each loop.
  std::size_t operations;     ///< The budget of each of the two.
  bool trusts_cubist = true;  ///< Whether the branches and loops of its own kernels are left alone.
};
/// No search at all, for code that is known to keep the rules.
inline constexpr Sampling no_sampling{0, 0, 0};
inline constexpr Sampling usual_sampling{256, 256, 40'000};
inline constexpr Sampling thorough_sampling{512, 4096, 4'000'000, false};

/// Chooses the way through each branch and loop, run after run. *Covering* runs take every way,
/// and so make the record. *Probing* runs look for host state that makes a run differ from it.
class Paths {
 public:
  explicit Paths(Sampling sampling) : sampling_(sampling) {}

  /// These prepare another run; false when there have been enough.
  bool plan_covering_run();
  bool plan_probing_run();
  /// `has_users_forks` is false for a kernel of Cubist's whose functors neither branch nor loop.
  void start_probing(const HostCode* code, bool has_users_forks);

  void count_operation() { ++operations_; }
  [[nodiscard]] bool is_probing() const { return phase_ > Phase::cover; }
  /// Whether this run takes the very path of the one before.
  [[nodiscard]] bool is_repeating() const { return replayed_.has_value(); }

  /// `parent` is the choice that led into the enclosing block.
  Choice choose_arm(OpId branch, std::optional<Choice> parent, bool inside_long_run) {
    return choose(branch, {.ways = 2, .parent = parent}, inside_long_run);
  }

  /// The count of a long run. It never falls, or it would be a counter on the kernel's stack.
  static constexpr int long_trips = 3;
  struct Trips {
    Choice choice;
    int count;
  };
  /// `trip_landing` is where a `continue` of this loop lands.
  Trips choose_trips(OpId loop, std::optional<Choice> parent, bool endless, bool inside_long_run,
                     int trip_landing);
  enum class Trip : std::uint8_t { another, last, drifted };
  Trip end_long_trip(StackRange stack);

  /// Notes how control left this way.
  void note_leaving(Choice choice, int landing);

 private:
  enum class Phase : std::uint8_t { first_run, cover, again, long_loops, pairs, counts, random };
  static constexpr std::size_t no_step = std::numeric_limits<std::size_t>::max();

  /// Routes share their beginnings, so they are kept as a tree.
  struct Step {
    std::size_t previous;
    int way;
  };
  struct Shape {
    int ways;
    std::optional<Choice> parent;
    std::optional<int> trip_landing{};
  };

  void start(Phase phase);
  void start_run();
  bool repeat_run();
  void route_to(const Fork& fork, int way);
  bool plan_long_run();
  bool plan_pair_run();
  bool plan_counting_run();
  bool plan_random_run();

  /// What `decide` says, or in a repeated run what it said then.
  template <class Decide>
  int decision(const Decide& decide);
  std::size_t find_fork(OpId id, Shape shape);
  Choice choose(OpId id, Shape shape, bool inside_long_run);
  int free_choice(std::size_t number, bool inside_long_run);
  void take(Fork& fork, int way);
  void add_untaken(std::optional<Choice> parent, int count);

  Sampling sampling_;
  const HostCode* code_ = nullptr;
  bool probes_forks_ = true;
  Phase phase_ = Phase::first_run;
  Forks forks_;
  std::unordered_map<OpId, std::size_t> fork_of_;
  std::vector<Step> steps_;
  std::size_t cursor_ = 0;      ///< Forks before this one are finished in this phase.
  int runs_ = 0;                ///< In this phase.
  std::size_t operations_ = 0;  ///< In this phase.
  std::optional<Pairs> pairs_;
  std::optional<LongRun> long_run_;
  /// By loop: the words of the stack that drift, but are no variables.
  std::unordered_map<std::size_t, std::vector<std::uint32_t>> noisy_words_;
  Random random_;  // NOLINT(bugprone-random-generator-seed): recordings must repeat

  // The current run.
  std::vector<int> forced_;   ///< The ways it must still take, last first.
  std::vector<int> unsaved_;  ///< The ways it has taken since `last_step_`.
  std::size_t last_step_ = no_step;
  std::vector<std::uint8_t> decisions_;
  std::optional<std::size_t> replayed_;  ///< If it repeats them: how many it has.
  std::size_t long_run_start_ = 0;       ///< Among the decisions.
  int first_arms_left_ = 0;
};

}  // namespace cubist::trace
