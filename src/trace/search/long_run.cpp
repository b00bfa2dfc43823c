#include "trace/search/long_run.hpp"

#include <utility>

namespace cubist::trace {
namespace {

/// By then, temporaries that merely hold different addresses are all that still changes.
constexpr int settling_trips = 4;
constexpr int most_steady_trips = 64;
constexpr int fewest_varied_trips = 4;
/// A build with coverage advances more in each iteration.
constexpr int most_static_counters = 3;
/// Random ones, for a variable that one arm raises and another lowers.
constexpr int most_extra_stretches = 12;

}  // namespace

LongRun::LongRun(const Forks& forks, std::size_t loop, std::span<const HostCode::Static> statics,
                 std::vector<std::uint32_t> ignored_words, Random& random)
    : forks_(forks),
      loop_(loop),
      statics_(statics),
      random_(random),
      watch_(std::move(ignored_words)) {}

int LongRun::way_through(std::size_t fork) {
  const Fork& at = forks_[fork];
  const int trip_landing = *forks_[loop_].trip_landing;
  if (!is_steady_) return at.going_on(at.random_way(random_), trip_landing);
  const auto [chosen, is_new] = steady_.try_emplace(fork, 0);
  if (is_new) {
    int way = at.random_way(random_);
    for (int arm = 0; arm < at.arms() && at.loop == loop_; ++arm) {
      if (!watched_arms_.contains((2 * fork) + arm)) way = at.way_into(arm);
    }
    chosen->second = at.going_on(way);
    watched_arms_.insert(arm_number(forks_, {fork, chosen->second}));
  }
  return chosen->second;
}

bool LongRun::plan_stretch(bool allows_extras) {
  steady_.clear();
  const std::vector<std::size_t>& members = forks_[loop_].members;
  while (next_arm_ < 2 * members.size()) {
    const std::size_t fork = members[next_arm_ / 2];
    const auto arm = static_cast<int>(next_arm_++ % 2);
    const Choice target{fork, forks_[fork].way_into(arm)};
    if (arm >= forks_[fork].arms() || watched_arms_.contains(arm_number(forks_, target)) ||
        forks_[fork].landing[target.way] < forks_[loop_].trip_landing) {
      continue;
    }
    for_each_step_to(forks_, target, [&](Choice step) {
      steady_[step.fork] = step.way;
      watched_arms_.insert(arm_number(forks_, step));
    });
    return true;
  }
  return allows_extras && members.size() > 1 && ++extra_stretches_ <= most_extra_stretches;
}

int LongRun::count_changed_statics() {
  static_values_.resize(statics_.size());
  int changed = 0;
  for (std::size_t k = 0; k < statics_.size(); ++k) {
    const auto now = peek<std::uint32_t>(statics_[k].address & ~std::uintptr_t{3});
    changed += std::exchange(static_values_[k], now) != now ? 1 : 0;
  }
  return changed;
}

bool LongRun::stretch_goes_on(StackRange stack, Budget budget) {
  // A static counter cannot be told for sure from those of a coverage build, so it is only run on,
  // in the hope that it shows in the record.
  const int changed = count_changed_statics();
  const bool follows_statics =
      changed > 0 && changed <= most_static_counters && budget.allows_following_statics;
  if (trips_ > most_steady_trips) {
    watch_.skip_trip();
    return follows_statics;
  }
  watch_.observe(stack);
  if (watch_.has_repeated()) return follows_statics;
  if (trips_ == settling_trips) watch_.ignore_addresses();
  if (trips_ < most_steady_trips) return true;
  suspects_ = watch_.restless();
  return follows_statics;
}

bool LongRun::goes_on(StackRange stack, Budget budget) {
  ++trips_;
  if (is_steady_) {
    const bool stays = stretch_goes_on(stack, budget);
    if (!suspects_.empty()) return false;
    if (stays) return true;
    is_steady_ = plan_stretch(budget.allows_extras);
    watch_.restart();
    trips_ = 0;
    return true;
  }
  if (!forks_[loop_].members.empty()) {
    watch_.observe(stack);
    suspects_ = watch_.monotonic();
    if (!suspects_.empty()) return false;
  }
  return trips_ < fewest_varied_trips || (trips_ < budget.varied_trips && budget.allows_extras);
}

}  // namespace cubist::trace
