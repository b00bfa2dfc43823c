#include "trace/search/paths.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace cubist::trace {
namespace {

// Whatever the budget: a large kernel is still sampled a little.
constexpr int fewest_random_runs = 2;
/// Enough for two else-if chains of 32 arms.
constexpr int fewest_pair_runs = 1100;
/// For code that may call `rand()`, two of whose results can agree by chance.
constexpr int repeats_of_open_code = 16;
constexpr int long_runs_per_loop = 3;
constexpr std::size_t operations_following_statics = 4'000'000;

}  // namespace

void Paths::start(Phase phase) {
  phase_ = phase;
  cursor_ = 0;
  runs_ = 0;
  operations_ = 0;
}

void Paths::start_run() {
  forced_.clear();
  unsaved_.clear();
  last_step_ = no_step;
  decisions_.clear();
  replayed_.reset();
}

bool Paths::repeat_run() {
  replayed_ = 0;
  return true;
}

void Paths::route_to(const Fork& fork, int way) {
  forced_.push_back(way);
  for (std::size_t step = fork.route; step != no_step; step = steps_[step].previous) {
    forced_.push_back(steps_[step].way);
  }
  last_step_ = fork.route;
}

bool Paths::plan_covering_run() {
  if (phase_ == Phase::first_run) {
    start(Phase::cover);
    return true;
  }
  // A difference between two runs along one path has another cause than one between paths.
  if (!is_repeating() && sampling_.runs != 0 &&
      (++runs_ == 1 || operations_ < sampling_.operations)) {
    return repeat_run();
  }
  for (; cursor_ < forks_.size(); ++cursor_) {
    Fork& fork = forks_[cursor_];
    for (int way = 0; way < fork.ways; ++way) {
      if (fork.taken[way]) continue;
      start_run();
      take(fork, way);  // even if a kernel that breaks the rules never gets there again
      route_to(fork, way);
      return true;
    }
  }
  return false;
}

void Paths::start_probing(const HostCode* code, bool has_users_forks) {
  probes_forks_ = has_users_forks || !sampling_.trusts_cubist;
  code_ = code;
  start(Phase::again);
  for (const Fork& fork : std::views::reverse(forks_)) {
    if (!fork.parent) continue;
    Fork& outer = forks_[fork.parent->fork];
    int& leaves = outer.leaves[outer.arm_of(fork.parent->way)];
    leaves = std::max(leaves, fork.leaves[0] + fork.leaves[1]);
  }
}

bool Paths::plan_probing_run() {
  if (sampling_.runs == 0) return false;
  if (phase_ == Phase::again) {
    const bool is_open = code_ != nullptr && !code_->is_closed();
    if (is_open && ++runs_ <= repeats_of_open_code && operations_ < sampling_.operations) {
      return repeat_run();
    }
    if (!probes_forks_) return false;
    start(Phase::long_loops);
  }
  if (phase_ == Phase::long_loops) {
    if (plan_long_run()) return true;
    start(Phase::pairs);
    if (forks_.size() <= Pairs::max_forks) pairs_.emplace(forks_);
  }
  start_run();
  if (phase_ == Phase::pairs) {
    if (plan_pair_run()) return true;
    start(Phase::counts);
  }
  if (phase_ == Phase::counts) {
    if (plan_counting_run()) return true;
    start(Phase::random);
  }
  return plan_random_run();
}

bool Paths::plan_long_run() {
  if (long_run_ && !long_run_->suspects().empty()) {
    if (!is_repeating()) return repeat_run();
    std::ranges::copy(long_run_->suspects().refuted(),
                      std::back_inserter(noisy_words_[long_run_->loop()]));
  }
  long_run_.reset();
  const auto due =
      std::ranges::find_if(forks_, [](const Fork& fork) { return fork.awaits_long_run; });
  if (due == forks_.end()) return false;
  // A kernel that breaks the rules may never get there again.
  const auto number = static_cast<std::size_t>(due - forks_.begin());
  runs_ = std::exchange(cursor_, number) == number ? runs_ + 1 : 0;
  if (runs_ > long_runs_per_loop) due->awaits_long_run = false;
  start_run();
  route_to(*due, 0);
  return true;
}

bool Paths::plan_pair_run() {
  if (++runs_ > fewest_pair_runs && operations_ > 25 * sampling_.operations) return false;
  return pairs_ && pairs_->plan_run();
}

// Gives a host count of the branches taken each of its values, from the largest down.
bool Paths::plan_counting_run() {
  first_arms_left_ = static_cast<int>(forks_.size()) - runs_++;
  return forks_.size() > 2 && first_arms_left_ >= 0 && runs_ <= sampling_.runs &&
         operations_ < 4 * sampling_.operations;
}

bool Paths::plan_random_run() {
  // A few forks have few paths.
  const int enough = (1 << (2 * std::min<std::size_t>(forks_.size(), 8))) / 2;
  if (++runs_ > std::min(sampling_.runs, enough)) return false;
  if (runs_ > fewest_random_runs && operations_ > sampling_.operations) return false;
  // A random walk seldom gets past many exits, so every other run starts with a known route.
  if (runs_ % 2 == 0) {
    const Fork& fork = forks_[random_() % forks_.size()];
    route_to(fork, static_cast<int>(random_() % static_cast<unsigned>(fork.ways)));
  }
  return true;
}

template <class Decide>
int Paths::decision(const Decide& decide) {
  if (!is_repeating()) return decisions_.emplace_back(decide());
  return *replayed_ < decisions_.size() ? decisions_[(*replayed_)++] : 0;
}

void Paths::add_untaken(std::optional<Choice> parent, int count) {
  for (; parent; parent = forks_[parent->fork].parent) {
    forks_[parent->fork].untaken_inside[parent->way] += count;
  }
}

void Paths::take(Fork& fork, int way) {
  if (!std::exchange(fork.taken[way], true)) add_untaken(fork.parent, -1);
}

std::size_t Paths::find_fork(OpId id, Shape shape) {
  const auto [entry, is_new] = fork_of_.try_emplace(id, forks_.size());
  if (!is_new) return entry->second;
  for (const int way : std::exchange(unsaved_, {})) {
    steps_.push_back({last_step_, way});
    last_step_ = steps_.size() - 1;
  }
  std::optional<std::size_t> loop;
  if (shape.parent) {
    const Fork& outer = forks_[shape.parent->fork];
    loop = outer.is_loop() ? shape.parent->fork : outer.loop;
  }
  if (loop) forks_[*loop].members.push_back(entry->second);
  forks_.push_back({.ways = shape.ways,
                    .parent = shape.parent,
                    .loop = loop,
                    .trip_landing = shape.trip_landing,
                    .route = last_step_,
                    .awaits_long_run = shape.trip_landing.has_value()});
  add_untaken(shape.parent, shape.ways);
  return entry->second;
}

Choice Paths::choose(OpId id, Shape shape, bool inside_long_run) {
  const std::size_t number = find_fork(id, shape);
  const auto decide = [&] {
    int way = 0;
    if (forced_.empty()) {
      way = free_choice(number, inside_long_run);
    } else {
      way = forced_.back() % shape.ways;
      forced_.pop_back();
    }
    if (forced_.empty()) unsaved_.push_back(way);
    return way;
  };
  const Choice choice{number, decision(decide) % shape.ways};
  take(forks_[number], choice.way);
  if (phase_ == Phase::pairs) pairs_->note(choice);
  return choice;
}

int Paths::free_choice(std::size_t number, bool inside_long_run) {
  const Fork& fork = forks_[number];
  if (inside_long_run) return long_run_->way_through(number);
  switch (phase_) {
    case Phase::long_loops: return fork.going_on(fork.is_loop() ? 0 : fork.random_way(random_));
    case Phase::pairs: return pairs_->way_through(number, random_);
    case Phase::counts: return fork.going_on(fork.is_loop() || first_arms_left_-- > 0 ? 0 : 1);
    case Phase::random: {
      const auto any_way = [&] {
        const int way = fork.random_way(random_);
        // Seldom twice in a deep nest, whose iterations would multiply.
        const bool is_twice = fork.is_loop() && way == 0 && random_() % (fork.leaves[0] + 1U) == 0;
        return is_twice ? Fork::twice : way;
      };
      const int way = any_way();
      return fork.landing[way] == falls_through ? way : any_way();
    }
    default: break;
  }
  for (int way = 0; way < fork.ways; ++way) {
    if (!fork.taken[way]) return way;
  }
  // Without this, each of many else-if chains in a row would cost a run of its own.
  for (int way = 0; way < fork.ways; ++way) {
    if (fork.untaken_inside[way] > 0) return way;
  }
  return fork.going_on(0);
}

Paths::Trips Paths::choose_trips(OpId loop, std::optional<Choice> parent, bool endless,
                                 bool inside_long_run, int trip_landing) {
  const Choice choice = choose(loop, {endless ? 2 : 3, parent, trip_landing}, inside_long_run);
  const int count = (choice.way + 1) % 3;
  if (phase_ != Phase::long_loops || inside_long_run || count == 0) return {choice, count};
  const auto starts_long_run = [&] {
    Fork& fork = forks_[choice.fork];
    const bool has_suspects = long_run_ && !long_run_->suspects().empty();
    if (!forced_.empty() || !fork.awaits_long_run || has_suspects) return false;
    fork.awaits_long_run = false;
    long_run_.emplace(forks_, choice.fork,
                      code_ != nullptr ? code_->statics() : std::span<const HostCode::Static>(),
                      noisy_words_[choice.fork], random_);
    long_run_start_ = decisions_.size();
    return true;
  };
  return {choice, decision(starts_long_run) != 0 ? long_trips : count};
}

Paths::Trip Paths::end_long_trip(StackRange stack) {
  const auto decide = [&] {
    return long_run_->goes_on(stack, {sampling_.trips, operations_ < sampling_.operations,
                                      operations_ < operations_following_statics});
  };
  const bool goes_on = decision(decide) != 0;
  if (is_repeating() && replayed_ > long_run_start_) {
    long_run_->suspects().compare(stack);
    if (!goes_on && long_run_->suspects().is_confirmed()) return Trip::drifted;
    if (!goes_on) forks_[long_run_->loop()].awaits_long_run = true;
  }
  return goes_on ? Trip::another : Trip::last;
}

void Paths::note_leaving(Choice choice, int landing) {
  Fork& fork = forks_[choice.fork];
  int& nearest = fork.landing[choice.way];
  nearest = std::exchange(fork.was_left[choice.way], true) ? std::max(nearest, landing) : landing;
}

}  // namespace cubist::trace
