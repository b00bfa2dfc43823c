#include "runtime/tuning/contest.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include <oneapi/tbb/task_arena.h>

#include "base/cores.hpp"
#include "cubist/error.hpp"
#include "runtime/host/messages.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"
#include "runtime/tuning/kernels.hpp"
#include "runtime/tuning/trial.hpp"
#include "runtime/tuning/warm_up.hpp"

namespace cubist::runtime {
namespace {

using Outcome = TuningReport::Outcome;
using Result = TuningReport::Result;

/// After each round, a candidate is dropped if even its best sample is this many times the
/// leader's median. The last number serves all later rounds.
constexpr std::array drop_margins{4.0, 1.6, 1.3, 1.15, 1.1, 1.05};
constexpr std::size_t most_rounds = 15;
/// Samples that are long enough to take this in a few rounds are steady enough without more.
constexpr double enough_sampling_seconds = 1;
constexpr std::size_t few_rounds = 3;
constexpr double quiet_seconds = 0.5;
constexpr int most_restarts = 256;

/// The error that reordering a long sum may cause, and that of a final rounding the other way.
double usual_tolerance(Element element) {
  switch (element) {
    case Element::f64: return 1e-10;
    case Element::f16: return 4e-3;
    case Element::bf16: return 2e-2;
    case Element::e4m3: return 0.125;
    case Element::e5m2: return 0.25;
    default: return 1e-4;
  }
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[(samples.size() - 1) / 2];
}

AnyTensor laid_over(const AnyBuffer& buffer, const AnyTensor& model) {
  return {buffer, model.shape(), model.strides()};
}

class Judge {
 public:
  Judge(const Stream& stream, const detail::Contest& contest, const ContestRules& rules,
        const std::string& title)
      : stream_(stream),
        contest_(contest),
        rules_(rules),
        title_(title),
        log_(*detail::RuntimeAccess::state(stream.device()).options().log),
        trial_(rules.has_decoys),
        samples_(contest.candidates.size()) {
    for (const auto& candidate : contest.candidates) results_.push_back({candidate.name});
    for (const TuningOutput& output : contest.outputs) trial_.want_copy_of(output.tensor.buffer());
  }

  Verdict decide() {
    compile_from(0);
    take_reference();
    for (std::size_t k = 1; k < results_.size() && has_time(); ++k) {
      compile_from(k);
      show_progress("checking " + results_[k].name + ", " + std::to_string(k + 1) + " of " +
                    std::to_string(results_.size()));
      attempt(k, [&] { check(k); });
    }
    references_.clear();
    race();
    Result& winner = results_[leader()];
    winner.outcome = Outcome::won;
    if (has_spoken_ || log_ == LogLevel::info) {
      say(formatted("%scubist: tuned %s in %.1f s: %s takes %.1f us\n", erase_progress(),
                    title_.c_str(), elapsed(), winner.name.c_str(), winner.seconds * 1e6));
    }
    return {results_, lacked_memory_};
  }

 private:
  /// What the outputs hold when a run starts.
  enum class Start { as_given, zeros };
  struct Reference {
    Start start;
    std::vector<AnyTensor> outputs;
  };

  /// A candidate for each thread at a time, so that the budget still holds.
  void compile_from(std::size_t k) const {
    const std::size_t threads =
        std::min(tbb::this_task_arena::max_concurrency(), base::usable_cores());
    if (rules_.compiles_in_parallel && threads > 1 && k % threads == 0)
      compile_candidates(stream_, contest_, k, std::min(threads, results_.size() - k));
  }

  void take_reference() {
    results_[0].outcome = Outcome::slower;
    keep_reference(Start::as_given);
    // If the outputs held the result already, a candidate that writes nothing would pass.
    trial_.refill(stream_);
    if (disagreement_with(references_[0]).empty()) keep_reference(Start::zeros);
  }

  void keep_reference(Start start) {
    run(0, start);
    Reference& reference = references_.emplace_back(Reference{start, {}});
    for (const TuningOutput& output : contest_.outputs) {
      const AnyBuffer result = trial_.copy_of(output.tensor.buffer());
      const AnyBuffer kept = stream_.empty(result.element_type(), result.size());
      stream_.copy(result, kept);
      reference.outputs.push_back(laid_over(kept, output.tensor));
    }
  }

  void check(std::size_t k) {
    for (const Reference& reference : references_) {
      run(k, reference.start);
      if (const std::string reason = disagreement_with(reference); !reason.empty()) {
        disqualify(k, Outcome::wrong, reason);
        return;
      }
    }
    results_[k].outcome = Outcome::slower;
  }

  /// Empty if the scratch copies of the outputs agree with the reference.
  [[nodiscard]] std::string disagreement_with(const Reference& reference) const {
    for (std::size_t k = 0; k < contest_.outputs.size(); ++k) {
      const AnyTensor& output = contest_.outputs[k].tensor;
      const Difference difference = difference_between(
          stream_, reference.outputs[k], laid_over(trial_.copy_of(output.buffer()), output));
      const Type type = output.element_type();
      const double allowed =
          contest_.tolerance.value_or(usual_tolerance(type.element)) * difference.largest_expected;
      if (difference.largest <= allowed) continue;
      std::string reason =
          "output " + std::to_string(k + 1) + " differs from that of " + results_[0].name;
      if (std::isfinite(difference.largest)) {
        reason += formatted(" by up to %g, where %g is allowed", difference.largest, allowed);
      } else if (type.is_float()) {
        reason += " in an infinity or a NaN";
      }
      return reason;
    }
    return {};
  }

  /// Takes samples in turn, so that a drift in the device's speed touches all alike.
  void race() {
    std::vector<std::size_t> running;
    for (std::size_t k = 0; k < results_.size(); ++k) {
      if (results_[k].outcome == Outcome::slower) running.push_back(k);
    }
    const double start = elapsed();
    for (std::size_t round = 0; round < most_rounds; ++round) {
      show_progress("timing " + std::to_string(running.size()) + " candidates, round " +
                    std::to_string(round + 1));
      for (const std::size_t k : running) attempt(k, [&] { sample(k); });
      const double limit =
          results_[leader()].seconds * drop_margins[std::min(round, drop_margins.size() - 1)];
      std::erase_if(running, [&](std::size_t k) {
        return results_[k].outcome != Outcome::slower || std::ranges::min(samples_[k]) > limit;
      });
      const bool is_steady = round + 1 >= few_rounds && elapsed() - start > enough_sampling_seconds;
      if (running.size() <= 1 || is_steady || !has_time()) break;
      std::ranges::rotate(running, running.begin() + 1);
    }
  }

  void sample(std::size_t k) {
    samples_[k].push_back(run(k, Start::as_given));
    results_[k].seconds = median(samples_[k]);
    ++results_[k].samples;
  }

  [[nodiscard]] std::size_t leader() const {
    std::size_t best = 0;
    for (std::size_t k = 1; k < results_.size(); ++k) {
      if (results_[k].outcome == Outcome::slower && results_[k].seconds < results_[best].seconds) {
        best = k;
      }
    }
    return best;
  }

  /// Runs a candidate once on fresh copies, and gives the device's time.
  double run(std::size_t k, Start start) {
    for (int restarts = 0; restarts < most_restarts; ++restarts) {
      trial_.refill(stream_);
      if (start == Start::zeros) {
        for (const TuningOutput& output : contest_.outputs) {
          stream_.clear(trial_.copy_of(output.tensor.buffer()));
        }
      }
      if (stream_.device().properties().is_gpu) hold_back(stream_);
      const Event before = stream_.record();
      try {
        trial_.run(
            [&] { contest_.run(contest_.function, stream_, contest_.candidates[k].choice.get()); });
      } catch (const Trial::NeedsCopy&) {
        if (!trial_.wants_copies()) throw;  // it is an outer trial's
      }
      const Event after = stream_.record();
      stream_.sync();
      if (trial_.wants_copies()) continue;
      if (!trial_.has_written() && start == Start::as_given && !rules_.has_decoys)
        require_outputs_intact(k);
      return after.seconds_since(before);
    }
    throw Error(ErrorKind::limit_exceeded,
                "the candidate " + results_[k].name + " of " + title_ + " writes more than " +
                    std::to_string(most_restarts) +
                    " buffers that are neither outputs nor its own allocations: list them as "
                    "outputs");
  }

  /// For a run that wrote no scratch copy. Only this thread's work is sent to those.
  void require_outputs_intact(std::size_t k) {
    for (const TuningOutput& output : contest_.outputs) {
      std::vector<std::byte> real(output.tensor.buffer().size_bytes());
      std::vector<std::byte> copy(real.size());
      stream_.read_bytes(output.tensor.buffer(), real);
      stream_.read_bytes(trial_.copy_of(output.tensor.buffer()), copy);
      if (real == copy) continue;
      has_spoilt_outputs_ = true;
      throw Error(ErrorKind::invalid_argument,
                  "a trial of the candidate " + results_[k].name + " of " + title_ +
                      " wrote the real output, as another thread or an earlier pointer does, and "
                      "each trial would do so again: queue its work from the calling thread");
    }
  }

  template <class Action>
  void attempt(std::size_t k, const Action& action) {
    try {
      action();
    } catch (const std::exception& failure) {
      const auto* error = dynamic_cast<const Error*>(&failure);
      if (k == 0 || has_spoilt_outputs_ ||
          (error != nullptr && error->kind() == ErrorKind::device_lost))
        throw;
      lacked_memory_ |= error != nullptr && error->kind() == ErrorKind::out_of_memory;
      disqualify(k, Outcome::failed, failure.what());
    }
  }

  void disqualify(std::size_t k, Outcome outcome, const std::string& reason) {
    results_[k].outcome = outcome;
    results_[k].reason = reason;
    if (log_ == LogLevel::off) return;
    say(formatted("%scubist: warning: tuning %s skips %s, which %s: %s\n", erase_progress(),
                  title_.c_str(), results_[k].name.c_str(),
                  outcome == Outcome::wrong ? "is wrong" : "failed", reason.c_str()));
  }

  void show_progress(const std::string& doing) {
    if (log_ == LogLevel::off || elapsed() < quiet_seconds || isatty(STDERR_FILENO) == 0) return;
    has_spoken_ = true;
    say(erase_progress() + ("cubist: tuning " + title_) + ": " + doing);
  }
  [[nodiscard]] const char* erase_progress() const { return has_spoken_ ? "\r\033[K" : ""; }

  [[nodiscard]] double elapsed() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }
  [[nodiscard]] bool has_time() const { return elapsed() < rules_.budget_seconds; }

  const Stream& stream_;
  const detail::Contest& contest_;
  ContestRules rules_;
  const std::string& title_;
  LogLevel log_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Trial trial_;
  std::vector<Reference> references_;
  std::vector<Result> results_;
  std::vector<std::vector<double>> samples_;
  bool has_spoken_ = false;
  bool lacked_memory_ = false;
  bool has_spoilt_outputs_ = false;
};

}  // namespace

Verdict hold_contest(const Stream& stream, const detail::Contest& contest,
                     const ContestRules& rules, const std::string& title) {
  stream.sync();  // so that no candidate is blamed for an earlier launch's error
  return Judge(stream, contest, rules, title).decide();
}

}  // namespace cubist::runtime
