#pragma once

/// @file
/// Autotuning: timing candidates on the device at hand, and remembering the fastest correct one.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "cubist/export.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist {
namespace runtime {
class Winners;
}

/// Rounds a size up to a power of two, so that sizes which are alike share one tuning.
constexpr std::uint64_t bucket(std::uint64_t size) {
  if (size == 0) return 0;
  return size > (1ULL << 63U) ? UINT64_MAX : std::bit_ceil(size);
}

/// What the best candidate depends on, besides the device: `{type, bucket(rows), transposed}`.
/// It must also hold all that decides which candidates are valid.
///
/// It owns nothing, so it is written in the call. To keep one, make a `std::vector` of its parts.
class TuningKey {
 public:
  /// An integer, an enum, a `Type` or text.
  struct Part {
    /// @{
    /// Implicit, so that a key is a list in braces. Text is not copied.
    template <class T>
      requires std::integral<T> || std::is_enum_v<T>
    Part(T value) : number(static_cast<std::int64_t>(value)) {}
    Part(Type value) : type(value) {}
    template <std::convertible_to<std::string_view> T>
    Part(const T& value) : text(value) {}
    /// @}

    std::int64_t number = 0;               ///< The value, if neither of the others is set.
    std::optional<Type> type;              ///< Set for a `Type`.
    std::optional<std::string_view> text;  ///< Set for text.
  };

  /// From braces, or from a vector that outlives the call.
  TuningKey(std::initializer_list<Part> parts) : parts_(parts.begin(), parts.size()) {}
  TuningKey(const std::vector<Part>& parts) : parts_(parts) {}
  // A named key would outlive its braces: pass the braces, or a std::vector<TuningKey::Part>.
  TuningKey(const TuningKey&) = delete;
  TuningKey& operator=(const TuningKey&) = delete;
  ~TuningKey() = default;

  /// In the order given.
  [[nodiscard]] std::span<const Part> parts() const { return parts_; }

 private:
  std::span<const Part> parts_;
};

/// A buffer or a tensor on which all candidates must agree.
struct TuningOutput {
  /// Implicit, so that the outputs are a list in braces.
  TuningOutput(AnyTensor elements) : tensor(std::move(elements)) {}
  TuningOutput(const AnyBuffer& buffer) : tensor(buffer, {buffer.size()}) {}
  template <Storable T>
  TuningOutput(const Buffer<T>& buffer) : TuningOutput(static_cast<const AnyBuffer&>(buffer)) {}

  AnyTensor tensor;  ///< The elements that are compared.
};

/// An autotuning candidate. `Choice` is whatever tells your code which to run: tile sizes, a
/// function. The winner's is kept for later calls, so it must not refer to this call's arguments.
template <class Choice>
struct Candidate {
  std::string name;  ///< Identifies it in reports and in the disk cache.
  Choice choice;     ///< What `Tuner::run` passes to `queue_work`.
};

/// What a `Tuner` tries for one key, and how it tells right from wrong.
template <class Choice>
struct Tuning {
  /// The first is the reference: the others must agree with it, and it runs where nothing can be
  /// measured. If time runs out, the last are left untried.
  std::vector<Candidate<Choice>> candidates{};
  std::vector<TuningOutput> outputs{};  ///< What each candidate's results are checked on.
  /// How far floats may differ, as a share of the largest finite magnitude in the reference's
  /// output. The default suits the element type. Other types must be equal.
  std::optional<double> tolerance{};
  /// After this long, no further candidate or round of samples is started.
  double budget_seconds = 6;
  /// Calls each candidate once more beforehand, as `warm_up` does, so that their kernels compile on
  /// all cores. Nothing checks that call, so it must only queue work.
  bool compile_in_parallel = false;
};

/// Which candidate serves a key, and why.
struct TuningReport {
  /// Where the winner comes from.
  enum class Source {
    measured,  ///< By this process.
    stored,    ///< By an earlier one, and read from the disk cache.
    untuned,   ///< Nothing was measured, so the winner is the first candidate.
  };
  /// How a candidate fared.
  enum class Outcome {
    won,      ///< It is the fastest correct one.
    slower,   ///< It is correct, but lost.
    wrong,    ///< Its outputs differ from the reference's.
    failed,   ///< It threw.
    untried,  ///< Time ran out.
  };
  /// The trial of one candidate.
  struct Result {
    std::string name;                    ///< The candidate's.
    Outcome outcome = Outcome::untried;  ///< How it fared.
    double seconds = 0;                  ///< The median of its samples.
    int samples = 0;                     ///< How often it was timed.
    std::string reason{};                ///< Why it is wrong or failed.
  };

  std::string winner;               ///< The name of the candidate in use.
  Source source = Source::untuned;  ///< Whether it was measured, and when.
  std::vector<Result> results{};    ///< For each candidate, if the source is `measured`.
};

namespace detail {

/// A type-erased `Tuning`, and the function that runs its candidates.
struct Contest {
  std::vector<Candidate<std::shared_ptr<const void>>> candidates;
  std::vector<TuningOutput> outputs;
  std::optional<double> tolerance;
  double budget_seconds;
  bool compile_in_parallel;
  void (*run)(const void* function, const Stream& stream, const void* choice);
  const void* function;
};

/// `function(stream, choice)` queues a candidate's work, and must outlive the result.
template <class Choice, class Function>
Contest contest_of(Tuning<Choice> tuning, const Function& function) {
  Contest contest{.candidates = {},
                  .outputs = std::move(tuning.outputs),
                  .tolerance = tuning.tolerance,
                  .budget_seconds = tuning.budget_seconds,
                  .compile_in_parallel = tuning.compile_in_parallel,
                  .run =
                      [](const void* run, const Stream& stream, const void* choice) {
                        (*static_cast<const Function*>(run))(stream,
                                                             *static_cast<const Choice*>(choice));
                      },
                  .function = &function};
  for (Candidate<Choice>& candidate : tuning.candidates) {
    contest.candidates.push_back(
        {std::move(candidate.name), std::make_shared<Choice>(std::move(candidate.choice))});
  }
  return contest;
}

struct Winner {
  std::shared_ptr<const void> choice;
  TuningReport report;
};

class CUBIST_API AnyTuner {
 public:
  explicit AnyTuner(std::string_view name);
  AnyTuner(const AnyTuner&) = delete;
  AnyTuner& operator=(const AnyTuner&) = delete;
  ~AnyTuner();

  /// Null if there is none yet.
  [[nodiscard]] const Winner* find(const Stream& stream, const TuningKey& key) const;
  [[nodiscard]] const Winner& choose(const Stream& stream, const TuningKey& key,
                                     const Contest& contest) const;

 private:
  runtime::Winners* winners_;  ///< A static tuner never frees them, and so serves destructors too.
};

}  // namespace detail

/// An autotuner: finds and remembers the fastest correct candidate for one job, for each device and
/// key. Make it `static`. All calls are thread-safe.
///
///     static const Tuner<int> tuner("scale");
///     tuner.run(stream, {bucket(x.size())},
///               [&] { return Tuning<int>{{{"narrow", 64}, {"wide", 256}}, {x}}; },
///               [&](int units) { launch<scale>(stream, grid_for(x, units), x); });
template <class Choice>
class Tuner {
 public:
  /// The name is for messages, and tells its stored winners from other tuners'.
  explicit Tuner(std::string_view name) : tuner_(name) {}

  /// Does the work once, by calling `queue_work(choice)` with the winner for this key.
  ///
  /// Only if there is none yet does it call `describe()` for a `Tuning<Choice>`, and try each
  /// candidate. During those trials, all that this thread writes to existing buffers goes to
  /// scratch copies. The report lasts as long as the tuner.
  template <class Describe, class QueueWork>
  const TuningReport& run(const Stream& stream, TuningKey key, const Describe& describe,
                          const QueueWork& queue_work) const {
    const detail::Winner* winner = tuner_.find(stream, key);
    if (winner == nullptr) {
      const auto run_choice = [&](const Stream&, const Choice& choice) { queue_work(choice); };
      winner = &tuner_.choose(stream, key, detail::contest_of<Choice>(describe(), run_choice));
    }
    queue_work(*static_cast<const Choice*>(winner->choice.get()));
    return winner->report;
  }

 private:
  detail::AnyTuner tuner_;
};

}  // namespace cubist
