#include "trace/search/pairs.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace cubist::trace {

namespace {

/// Their preorder. Forks of one block were met in their order, but a nested one perhaps much later.
std::vector<std::size_t> program_ranks(const Forks& forks) {
  std::vector<std::size_t> sizes(forks.size(), 1);
  for (std::size_t k = forks.size(); k-- > 0;) {
    if (forks[k].parent) sizes[forks[k].parent->fork] += sizes[k];
  }
  std::vector<std::size_t> ranks(forks.size());
  std::vector<std::size_t> next_inside(forks.size());
  std::size_t next_at_top = 0;
  for (std::size_t k = 0; k < forks.size(); ++k) {
    std::size_t& next = forks[k].parent ? next_inside[forks[k].parent->fork] : next_at_top;
    ranks[k] = std::exchange(next, next + sizes[k]);
    next_inside[k] = ranks[k] + 1;
  }
  return ranks;
}

}  // namespace

Pairs::Pairs(const Forks& forks)
    : forks_(forks),
      ranks_(program_ranks(forks)),
      in_order_(forks.size()),
      arms_(2 * forks.size()),
      row_words_((arms_ + word_bits - 1) / word_bits),
      preceded_(arms_ * row_words_),
      taken_(row_words_) {
  for (std::size_t fork = 0; fork < ranks_.size(); ++fork) in_order_[ranks_[fork]] = fork;
}

std::size_t Pairs::arm_of(Choice choice) const {
  return (2 * ranks_[choice.fork]) + forks_[choice.fork].arm_of(choice.way);
}

Choice Pairs::choice_of(std::size_t arm) const {
  const std::size_t fork = in_order_[arm / 2];
  return {fork, forks_[fork].way_into(static_cast<int>(arm % 2))};
}

bool Pairs::was_taken(std::size_t arm) const {
  return ((taken_[arm / word_bits] >> (arm % word_bits)) & 1U) != 0;
}

Pairs::Word& Pairs::cell(std::size_t earlier, std::size_t later) {
  return preceded_[(later * row_words_) + (earlier / word_bits)];
}

std::optional<std::size_t> Pairs::common_loop(Choice a, Choice b) const {
  std::optional<std::size_t> one = forks_[a.fork].loop;
  std::optional<std::size_t> other = forks_[b.fork].loop;
  while (one && other && one != other) {
    if (one < other) std::swap(one, other);
    one = forks_[*one].loop;
  }
  return one == other ? one : std::nullopt;
}

bool Pairs::can_follow(Choice earlier, Choice later) const {
  const Fork& first = forks_[earlier.fork];
  if (earlier.way >= first.ways || later.way >= forks_[later.fork].ways) return false;
  const int landing = first.landing[earlier.way];
  if (across_trips_) {
    const std::optional<std::size_t> loop = common_loop(earlier, later);
    return loop && landing >= forks_[*loop].trip_landing;
  }
  if (landing == 0) return false;
  // They must not lie in different arms of one fork.
  std::optional<Choice> one = earlier;
  std::optional<Choice> other = later;
  while (one && other && one->fork != other->fork) {
    if (one->fork < other->fork) std::swap(one, other);
    one = forks_[one->fork].parent;
  }
  return !one || !other || arm_of(*one) == arm_of(*other);
}

bool Pairs::find_open_pair() {
  for (; later_ < arms_; ++later_, earlier_ = 0) {
    if (across_trips_ && !forks_[in_order_[later_ / 2]].loop) continue;
    const std::size_t end = across_trips_ ? arms_ : later_;
    while (earlier_ < end) {
      const int done = std::countr_one(cell(earlier_, later_) >> (earlier_ % word_bits));
      if (done == 0 && can_follow(choice_of(earlier_), choice_of(later_))) return true;
      earlier_ += std::max(done, 1);
    }
  }
  return false;
}

// If the last run's first arm jumps, trying it again with each fork that it skips would be futile.
void Pairs::rule_out_skipped() {
  const Choice earlier = choice_of(earlier_);
  if (!was_taken(earlier_) || forks_[earlier.fork].landing[earlier.way] == falls_through) return;
  std::vector<bool> skipped(arms_ / 2);
  for (std::size_t k = (earlier_ / 2) + 1; k < skipped.size(); ++k) {
    const std::optional<Choice> parent = forks_[in_order_[k]].parent;
    skipped[k] = !was_taken(2 * k) && !was_taken((2 * k) + 1) &&
                 (!parent || skipped[ranks_[parent->fork]] || was_taken(arm_of(*parent)));
    if (!skipped[k]) continue;
    for (const std::size_t later : {2 * k, (2 * k) + 1}) {
      cell(earlier_, later) |= Word{1} << (earlier_ % word_bits);
    }
  }
}

bool Pairs::plan_run() {
  if (std::exchange(has_run_, true)) {
    if (!across_trips_ && !was_taken(later_)) rule_out_skipped();
    ++earlier_;
  }
  while (!find_open_pair()) {
    if (std::exchange(across_trips_, true)) return false;
    later_ = earlier_ = 0;
  }
  std::ranges::fill(taken_, 0);
  wanted_.assign(arms_ / 2, std::nullopt);
  steer_to(choice_of(later_));
  steer_to(choice_of(earlier_));
  if (across_trips_) wanted_[*common_loop(choice_of(earlier_), choice_of(later_))] = Fork::twice;
  return true;
}

void Pairs::steer_to(Choice target) {
  for_each_step_to(forks_, target, [&](Choice step) { wanted_[step.fork] = step.way; });
}

int Pairs::way_through(std::size_t fork, Random& random) const {
  if (fork < wanted_.size() && wanted_[fork]) return *wanted_[fork];
  return forks_[fork].going_on(forks_[fork].random_way(random));
}

void Pairs::note(Choice choice) {
  if (choice.fork >= ranks_.size()) return;
  const std::size_t arm = arm_of(choice);
  for (std::size_t word = 0; word < row_words_; ++word) {
    preceded_[(arm * row_words_) + word] |= taken_[word];
  }
  taken_[arm / word_bits] |= Word{1} << (arm % word_bits);
  if (arm == earlier_) steer_to(choice_of(later_));
}

}  // namespace cubist::trace
