#pragma once

/// @file
/// Autotuning that no call waits for, as `kernels::matmul` and `kernels::attention` use it.

#include "cubist/runtime/tuner.hpp"

namespace cubist {
namespace runtime {
class LazyWinners;
}

/// What a `LazyTuner` needs to know about one key.
template <class Choice>
struct LazyTuning {
  /// Its first candidate is the best guess, which runs until the others have been timed. Each is
  /// also called as in `warm_up`, so it must only queue work.
  Tuning<Choice> tuning{};
  /// A rough estimate of one call's time on the device, which says when tuning will repay its cost.
  double seconds = 0;
  /// A candidate whose kernels serve all sizes. It runs while the guess for a new key compiles.
  std::optional<Candidate<Choice>> stand_in{};
};

namespace detail {

struct LazyContest {
  Contest contest;
  double seconds;
  std::optional<Candidate<std::shared_ptr<const void>>> stand_in;
};

class CUBIST_API AnyLazyTuner {
 public:
  explicit AnyLazyTuner(std::string_view name);
  AnyLazyTuner(const AnyLazyTuner&) = delete;
  AnyLazyTuner& operator=(const AnyLazyTuner&) = delete;
  ~AnyLazyTuner();

  /// Counts the call. Null if the key is new, or the next step of its tuning is due.
  [[nodiscard]] const Winner* find(const Stream& stream, const TuningKey& key) const;
  [[nodiscard]] const Winner& advance(const Stream& stream, const TuningKey& key,
                                      const LazyContest& contest) const;

 private:
  runtime::LazyWinners* winners_;  ///< As in `AnyTuner`.
};

}  // namespace detail

/// A `Tuner` whose first call runs a guess. Once a key has been used enough to repay it, the other
/// candidates compile in the background, and a later call times them. Inside `warm_up`, a graph
/// capture or another tuner's trial, it finishes tuning at once. Make it `static`. All calls are
/// thread-safe.
template <class Choice>
class LazyTuner {
 public:
  /// The name is for messages, and tells its stored winners from other tuners'.
  explicit LazyTuner(std::string_view name) : tuner_(name) {}

  /// Does the work once, by calling `queue_work(stream, choice)` with the best choice so far. A
  /// trial may pass another stream.
  ///
  /// A few of a key's calls also call `describe()` for a `LazyTuning<Choice>`, whose candidates
  /// must be the same each time. The report lasts as long as the tuner.
  template <class Describe, class QueueWork>
  const TuningReport& run(const Stream& stream, TuningKey key, const Describe& describe,
                          const QueueWork& queue_work) const {
    const detail::Winner* winner = tuner_.find(stream, key);
    if (winner == nullptr) {
      LazyTuning<Choice> lazy = describe();
      detail::LazyContest contest{detail::contest_of(std::move(lazy.tuning), queue_work),
                                  lazy.seconds, std::nullopt};
      if (lazy.stand_in) {
        contest.stand_in = {std::move(lazy.stand_in->name),
                            std::make_shared<Choice>(std::move(lazy.stand_in->choice))};
      }
      winner = &tuner_.advance(stream, key, contest);
    }
    queue_work(stream, *static_cast<const Choice*>(winner->choice.get()));
    return winner->report;
  }

 private:
  detail::AnyLazyTuner tuner_;
};

}  // namespace cubist
