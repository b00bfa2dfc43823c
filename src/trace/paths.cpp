#include "trace/paths.hpp"

#include <algorithm>
#include <utility>

namespace cubist::trace {
namespace {

// Whatever the budget: a large kernel is still sampled a little.
constexpr int fewest_long_trips = 8;
constexpr int fewest_sampling_runs = 2;

}  // namespace

bool Paths::plan_next_run() {
  forced_.clear();
  unsaved_.clear();
  last_step_ = no_step;
  long_loop_landing_ = falls_through;
  if (phase_ == Phase::first_run) {
    start(Phase::cover);
    return true;
  }
  if (phase_ == Phase::cover) {
    if (plan_covering_run()) return true;
    if (sampling_.runs == 0) return false;
    start(Phase::long_loops);
  }
  if (phase_ == Phase::long_loops) {
    if (plan_long_run()) return true;
    start(Phase::random);
  }
  return plan_random_run();
}

void Paths::start(Phase phase) {
  phase_ = phase;
  cursor_ = 0;
  runs_ = 0;
  operations_ = 0;
}

bool Paths::plan_covering_run() {
  for (; cursor_ < forks_.size(); ++cursor_) {
    Fork& fork = forks_[cursor_];
    for (int way = 0; way < fork.ways; ++way) {
      if (fork.taken[way]) continue;
      take(fork, way);  // even if a kernel that breaks the rules never gets there again
      route_to(fork, way);
      return true;
    }
  }
  return false;
}

bool Paths::plan_long_run() {
  // Long runs are cut short once the budget is spent, so that every loop can have one.
  if (++runs_ > fewest_sampling_runs && operations_ > 4 * sampling_.operations) return false;
  for (; cursor_ < forks_.size(); ++cursor_) {
    if (!forks_[cursor_].awaits_long_run) continue;
    route_to(forks_[cursor_++], 0);
    return true;
  }
  return false;
}

bool Paths::plan_random_run() {
  if (forks_.empty() || ++runs_ > sampling_.runs) return false;
  if (runs_ > fewest_sampling_runs && operations_ > sampling_.operations) return false;
  // A random walk seldom gets past many exits, so every other run starts with a known route.
  if (runs_ % 2 == 0) {
    const Fork& fork = forks_[random_() % forks_.size()];
    route_to(fork, static_cast<int>(random_() % static_cast<unsigned>(fork.ways)));
  }
  return true;
}

void Paths::route_to(const Fork& fork, int way) {
  forced_.push_back(way);
  for (std::size_t step = fork.route; step != no_step; step = steps_[step].previous) {
    forced_.push_back(steps_[step].way);
  }
  last_step_ = fork.route;
}

void Paths::add_untaken(std::optional<Choice> parent, int count) {
  for (; parent; parent = forks_[parent->fork].parent) {
    forks_[parent->fork].untaken_inside[parent->way] += count;
  }
}

void Paths::take(Fork& fork, int way) {
  if (!std::exchange(fork.taken[way], true)) add_untaken(fork.parent, -1);
}

Paths::Choice Paths::choose(OpId id, std::optional<Choice> parent, int ways, bool is_loop) {
  const auto [entry, is_new] = fork_of_.try_emplace(id, forks_.size());
  if (is_new) {
    for (const int way : unsaved_) {
      steps_.push_back({last_step_, way});
      last_step_ = steps_.size() - 1;
    }
    unsaved_.clear();
    forks_.push_back({ways, is_loop, last_step_, parent});
    add_untaken(parent, ways);
  }
  Fork& fork = forks_[entry->second];
  int way = 0;
  if (forced_.empty()) {
    way = free_choice(fork);
  } else {
    way = forced_.back() % ways;
    forced_.pop_back();
  }
  if (forced_.empty()) unsaved_.push_back(way);
  take(fork, way);
  return {entry->second, way};
}

int Paths::free_choice(const Fork& fork) {
  const auto any_way = [&] {
    return static_cast<int>(random_() % static_cast<unsigned>(fork.ways));
  };
  if (phase_ == Phase::random) {
    const int way = any_way();
    return fork.landing[way] == falls_through ? way : any_way();
  }
  for (int way = 0; way < fork.ways; ++way) {
    if (!fork.taken[way]) return way;
  }
  // Without this, each of many else-if chains in a row would cost a run of its own.
  for (int way = 0; way < fork.ways; ++way) {
    if (fork.untaken_inside[way] > 0) return way;
  }
  // Go on as far as possible. A long run varies its way among those that stay in its loop.
  int best = phase_ == Phase::long_loops && !fork.awaits_long_run ? any_way() : 0;
  if (fork.landing[best] >= long_loop_landing_) return best;
  for (int way = 0; way < fork.ways; ++way) {
    if (fork.landing[way] > fork.landing[best]) best = way;
  }
  return best;
}

Paths::Trips Paths::choose_trips(OpId loop, std::optional<Choice> parent, bool endless,
                                 bool inside_long_run, int trip_landing) {
  const Choice choice = choose(loop, parent, endless ? 2 : 3, true);  // once, twice, never
  const int count = (choice.way + 1) % 3;
  Fork& fork = forks_[choice.fork];
  if (phase_ == Phase::long_loops && forced_.empty() && count > 0 && fork.awaits_long_run &&
      !inside_long_run) {
    fork.awaits_long_run = false;
    long_loop_landing_ = trip_landing;
    return {choice, sampling_.trips};
  }
  return {choice, count};
}

bool Paths::should_cut_short(int left) const {
  return sampling_.trips - left >= fewest_long_trips && operations_ > sampling_.operations;
}

void Paths::note_leaving(Choice choice, int landing) {
  Fork& fork = forks_[choice.fork];
  int& nearest = fork.landing[choice.way];
  nearest = std::exchange(fork.was_left[choice.way], true) ? std::max(nearest, landing) : landing;
}

}  // namespace cubist::trace
