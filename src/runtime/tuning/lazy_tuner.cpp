// A key goes from its stand-in to its guess to its winner, in short steps on the calling thread.
// Only those record kernels, since a kernel function may use that thread's state.

#include "cubist/runtime/lazy_tuner.hpp"

#include <atomic>
#include <chrono>
#include <list>
#include <tuple>

#include "cubist/error.hpp"
#include "runtime/host/background.hpp"
#include "runtime/host/deep.hpp"
#include "runtime/streams/rehearsal.hpp"
#include "runtime/tuning/kernels.hpp"
#include "runtime/tuning/search.hpp"
#include "runtime/tuning/warm_up.hpp"

namespace cubist::runtime {
namespace {

using Clock = std::chrono::steady_clock;
using detail::Winner;

/// A key is tuned after this many calls, and this much of the device's time besides.
constexpr std::uint64_t calls_to_repay = 32;
constexpr double seconds_to_repay = 2e-3;
/// A stand-in may be several times slower than the guess. After this much of the guess's time, it
/// is cheaper to wait for the compiler.
constexpr double seconds_to_stand_in = 0.05;
/// A call may spend this on timing candidates, or the time of this many runs if that is more.
constexpr double contest_seconds = 0.1;
constexpr double contest_runs = 40;

std::uint64_t calls_in(double total, double each) {
  return static_cast<std::uint64_t>(total / std::max(each, 1e-6));
}

/// Keeps the steps of all keys to a third of the time, so that a pass through a model meets few.
class Pace {
 public:
  static bool allows_step() { return Clock::now() >= next.load() && has_idle_core(); }

  Pace() = default;
  Pace(const Pace&) = delete;
  Pace& operator=(const Pace&) = delete;
  ~Pace() { next = start_ + (3 * (Clock::now() - start_)); }

 private:
  static inline std::atomic<Clock::time_point> next;
  Clock::time_point start_ = Clock::now();
};

struct Progress {
  void use(Winner winner) { current = &kept.emplace_back(std::move(winner)); }
  void settle_on(Winner winner) {
    use(std::move(winner));
    is_settled = true;
  }
  [[nodiscard]] bool is_compiling() const { return compiles.use_count() > 1; }

  std::atomic<const Winner*> current = nullptr;
  std::atomic<bool> is_settled = false;
  std::atomic<std::uint64_t> calls = 0;
  std::atomic<std::uint64_t> due_at = 0;  ///< The call from which there is a next step.
  std::atomic<std::uint64_t> stands_in_until = UINT64_MAX;
  std::atomic<bool> awaits_compiles = false;
  /// Each compile in the background holds it.
  const std::shared_ptr<const void> compiles = std::make_shared<int>();

  // Guarded by the tuner's `steps`.
  std::list<Winner> kept;
  std::size_t recorded = 0;  ///< The candidates whose compiling has started.
  bool failed_on_decoys = false;
};

/// A trial, a warm-up and a graph must not be left with a guess.
bool needs_winner(const Stream& stream) {
  return Rehearsal::current() != nullptr || stream.is_capturing();
}

}  // namespace

class LazyWinners : public TunerTable<Progress> {
 public:
  using TunerTable::TunerTable;

  /// Locked after the device's tuning mutex, unless that is only tried.
  base::Watched<std::recursive_mutex> steps;
};

namespace {

class Step {
 public:
  Step(LazyWinners& winners, const Stream& stream, const TuningKey& key,
       const detail::LazyContest& lazy)
      : winners_(winners),
        stream_(stream),
        lazy_(lazy),
        contest_(lazy.contest),
        search_(winners.name(), stream, key, contest_),
        progress_(winners.add(search_.key())),
        tuning_(search_.device().tuning_mutex(), std::defer_lock) {}

  const Winner& take() {
    const bool finishes = needs_winner(stream_);
    // A candidate may call another tuner, so none is called without this mutex.
    if (finishes) {
      tuning_.lock();
    } else {
      std::ignore = tuning_.try_lock();
    }
    const std::scoped_lock lock(winners_.steps);
    const bool is_new = progress_.current == nullptr;
    if (is_new) look_up();
    if (progress_.is_settled) return *progress_.current;
    if (finishes) {
      finish();
    } else if (!tuning_.owns_lock()) {
      if (is_new || progress_.calls >= progress_.stands_in_until) use_guess();
    } else if (is_new) {
      begin();
    } else if (progress_.stands_in_until != UINT64_MAX) {
      replace_stand_in();
    } else {
      tune();
    }
    return *progress_.current;
  }

 private:
  void look_up() {
    if (!search_.may_tune()) return progress_.settle_on(search_.untuned());
    if (std::optional<Winner> stored = search_.stored()) progress_.settle_on(*stored);
  }

  void begin() {
    const std::uint64_t patience = calls_in(seconds_to_stand_in, lazy_.seconds);
    if (lazy_.stand_in && !is_at_hand(work_of(contest_.candidates[0]))) {
      if (!is_at_hand(work_of(*lazy_.stand_in))) {
        compile_in_background(work_of(*lazy_.stand_in), nullptr);  // for the next size
      } else if (patience > 0) {
        progress_.stands_in_until = patience;
        return progress_.use({lazy_.stand_in->choice, {lazy_.stand_in->name}});
      }
    }
    use_guess();
  }

  void replace_stand_in() {
    if (progress_.recorded > 0 || progress_.calls >= progress_.stands_in_until) return use_guess();
    const Pace pace;
    record_next();
    progress_.awaits_compiles = true;
  }

  void use_guess() {
    progress_.recorded = 1;
    progress_.awaits_compiles = false;
    progress_.stands_in_until = UINT64_MAX;
    progress_.due_at = calls_to_repay + calls_in(seconds_to_repay, lazy_.seconds);
    progress_.use(search_.untuned());
    progress_.is_settled = contest_.candidates.size() == 1;
  }

  void tune() {
    const Pace pace;
    if (progress_.recorded < contest_.candidates.size()) return record_next();
    if (!progress_.awaits_compiles.exchange(true)) {
      compile_in_background([&] { queue_contest_kernels(stream_, contest_.outputs); },
                            progress_.compiles);
    } else {
      const double budget = std::max(contest_seconds, contest_runs * lazy_.seconds);
      progress_.settle_on(search_.measure(stream_, {std::min(budget, contest_.budget_seconds)}));
    }
  }

  void finish() {
    if (progress_.current == nullptr || progress_.stands_in_until != UINT64_MAX) use_guess();
    if (progress_.is_settled) return;
    ContestRules rules{.budget_seconds = contest_.budget_seconds, .compiles_in_parallel = true};
    if (!is_warming_up() && !stream_.is_capturing())
      return progress_.settle_on(search_.measure(stream_, rules));
    // The inputs have not been computed, and this stream can run nothing.
    if (progress_.failed_on_decoys) return;
    rules.has_decoys = true;
    try {
      const Rehearsal::Pause pause;
      Winner winner = search_.measure(Stream::create(stream_.device()), rules);
      if (winner.report.source == TuningReport::Source::measured)
        return progress_.settle_on(std::move(winner));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::device_lost) throw;
      search_.warn_untuned(std::string("its trial on random data failed: ") + error.what());
    }
    progress_.failed_on_decoys = true;
  }

  void record_next() {
    compile_in_background(work_of(contest_.candidates[progress_.recorded++]), progress_.compiles);
  }

  [[nodiscard]] std::function<void()> work_of(
      const Candidate<std::shared_ptr<const void>>& candidate) const {
    return [&] { contest_.run(contest_.function, stream_, candidate.choice.get()); };
  }

  LazyWinners& winners_;
  const Stream& stream_;
  const detail::LazyContest& lazy_;
  const detail::Contest& contest_;
  Search search_;
  Progress& progress_;
  std::unique_lock<std::recursive_mutex> tuning_;
};

}  // namespace
}  // namespace cubist::runtime

namespace cubist::detail {

AnyLazyTuner::AnyLazyTuner(std::string_view name) : winners_(new runtime::LazyWinners(name)) {}

AnyLazyTuner::~AnyLazyTuner() {
  if (!runtime::is_static(this)) delete winners_;
}

const Winner* AnyLazyTuner::find(const Stream& stream, const TuningKey& key) const {
  runtime::Progress* progress = winners_->find(runtime::pack(stream, key));
  if (progress == nullptr) return nullptr;
  if (progress->is_settled) return progress->current;
  const std::uint64_t calls = ++progress->calls;
  if (calls >= progress->stands_in_until || runtime::needs_winner(stream)) return nullptr;
  const bool is_due = calls >= progress->due_at &&
                      !(progress->awaits_compiles && progress->is_compiling()) &&
                      runtime::Pace::allows_step();
  return is_due ? nullptr : progress->current.load();
}

const Winner& AnyLazyTuner::advance(const Stream& stream, const TuningKey& key,
                                    const LazyContest& contest) const {
  return *runtime::deep([&] { return &runtime::Step(*winners_, stream, key, contest).take(); });
}

}  // namespace cubist::detail
