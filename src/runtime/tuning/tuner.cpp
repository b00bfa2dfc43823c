#include "cubist/runtime/tuner.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <unordered_map>

#include "base/per_thread.hpp"
#include "cubist/error.hpp"
#include "runtime/host/deep.hpp"
#include "runtime/host/messages.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"
#include "runtime/streams/rehearsal.hpp"
#include "runtime/streams/span.hpp"
#include "runtime/tuning/contest.hpp"
#include "runtime/tuning/warm_up.hpp"

namespace cubist::runtime {

/// One tuner's winners, by device and key.
class Winners {
 public:
  explicit Winners(std::string_view name) : name_(name) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  const detail::Winner* find(std::string_view key) {
    const std::shared_lock lock(mutex_);
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? nullptr : &found->second;
  }

  /// Gives the one that was there, if another thread came first.
  const detail::Winner& add(std::string_view key, detail::Winner winner) {
    const std::unique_lock lock(mutex_);
    return by_key_.emplace(key, std::move(winner)).first->second;
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::string name_;
  base::Watched<std::shared_mutex> mutex_;
  std::unordered_map<std::string, detail::Winner, Hash, std::equal_to<>> by_key_;
};

namespace {

struct PackedKey {
  std::string bytes;

  template <class T>
  void add(T value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
};

/// Valid until this thread's next call.
std::string_view pack(const Stream& stream, const TuningKey& key) {
  auto& packed = base::per_thread<PackedKey>();
  packed.bytes.clear();
  packed.add(reinterpret_cast<std::uintptr_t>(&detail::RuntimeAccess::state(stream).device()));
  for (const TuningKey::Part& part : key.parts()) {
    if (part.text) {
      packed.add(std::array<std::uint64_t, 2>{0, part.text->size()});
      packed.bytes += *part.text;
    } else if (part.type) {
      packed.add(std::array{1, static_cast<int>(part.type->element), part.type->width, 0});
    } else {
      packed.add(std::array<std::int64_t, 2>{2, part.number});
    }
  }
  return packed.bytes;
}

/// `matmul {BF16, 4096, "nt"}`.
std::string title_of(const std::string& tuner, const TuningKey& key) {
  std::string parts;
  for (const TuningKey::Part& part : key.parts()) {
    if (!parts.empty()) parts += ", ";
    parts += part.text   ? '"' + std::string(*part.text) + '"'
             : part.type ? part.type->name()
                         : std::to_string(part.number);
  }
  return tuner + " {" + parts + "}";
}

/// Finding the winner for a key that this process has not met.
class Search {
 public:
  Search(Winners& winners, const Stream& stream, const TuningKey& key,
         const detail::Contest& contest)
      : winners_(winners),
        stream_(stream),
        device_(detail::RuntimeAccess::state(stream.device())),
        contest_(contest),
        key_(pack(stream, key)),
        title_(title_of(winners.name(), key)) {}

  const detail::Winner& run() {
    require_valid();
    if (contest_.candidates.size() == 1 || !may_tune()) return settle_on(0, Source::untuned);
    // One at a time on a device, or they would disturb each other's times.
    const std::scoped_lock alone(device_.tuning_mutex());
    if (const detail::Winner* winner = winners_.find(key_)) return *winner;

    const Digest stored_as = disk_key();
    if (const std::optional<std::string> name = device_.disk_cache().find(stored_as)) {
      for (std::size_t k = 0; k < contest_.candidates.size(); ++k) {
        if (contest_.candidates[k].name == *name) return settle_on(k, Source::stored);
      }
    }
    if (is_warming_up()) {
      compile_candidates(contest_, 1, contest_.candidates.size() - 1);
      return stand_in({});
    }
    if (stream_.is_capturing()) return stand_in("it was first called during a capture");
    return measure(stored_as);
  }

 private:
  using Source = TuningReport::Source;

  void require_valid() const {
    const auto refuse = [&](const std::string& fault) {
      throw Error(ErrorKind::invalid_argument, "the tuning of " + title_ + " " + fault);
    };
    if (contest_.candidates.empty()) refuse("needs at least one candidate");
    if (contest_.outputs.empty()) refuse("needs at least one output to compare");
    if (const double given = contest_.tolerance.value_or(0); given < 0 || !std::isfinite(given)) {
      refuse("needs a finite tolerance of at least 0");
    }
    std::set<std::string_view> names;
    for (const auto& [name, choice] : contest_.candidates) {
      if (!names.insert(name).second) refuse("has two candidates named '" + name + "'");
    }
    if (is_warming_up()) return;  // its outputs may be placeholders
    for (const TuningOutput& output : contest_.outputs) {
      if (output.tensor.size() != 0 && output.tensor.buffer().device() != stream_.device()) {
        refuse("is on " + stream_.device().properties().name + ", but has an output on " +
               output.tensor.buffer().device().properties().name);
      }
    }
  }

  [[nodiscard]] bool may_tune() const {
    return device_.options().tune.value_or(!device_.is_emulated());
  }

  /// An edited candidate keeps its name, but not the build of the code that runs it.
  [[nodiscard]] Digest disk_key() const {
    KeyWriter key(EntryKind::tuning, device_.kernels().compiler(), winners_.name(),
                  key_.substr(sizeof(void*)), build_holding(reinterpret_cast<void*>(contest_.run)),
                  std::bit_cast<std::uint64_t>(contest_.tolerance.value_or(-1)));
    for (const auto& candidate : contest_.candidates) key.add(candidate.name);
    return key.digest();
  }

  const detail::Winner& measure(const Digest& stored_as) {
    Verdict verdict{};
    try {
      const Span span(stream_, Activity::tuning, title_);
      const Unprofiled trials;
      verdict = hold_contest(stream_, contest_, title_);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
      warn_untuned(std::string("its scratch copies do not fit: ") + error.what());
      return settle_on(0, Source::untuned);
    }
    const auto& [results, lacked_memory] = verdict;
    const auto won =
        std::ranges::find(results, TuningReport::Outcome::won, &TuningReport::Result::outcome);
    if (!lacked_memory) device_.disk_cache().put(stored_as, EntryKind::tuning, title_, won->name);
    return settle_on(won - results.begin(), Source::measured, results);
  }

  const detail::Winner& settle_on(std::size_t k, Source source,
                                  const std::vector<TuningReport::Result>& results = {}) {
    const auto& [name, choice] = contest_.candidates[k];
    return winners_.add(key_, {choice, {name, source, results}});
  }

  /// The first candidate, under a key that `find` never asks for, so that a later call tunes.
  const detail::Winner& stand_in(const std::string& why) {
    key_.insert(0, sizeof(void*), why.empty() ? '\0' : '\1');
    if (!why.empty() && winners_.find(key_) == nullptr) warn_untuned(why);
    return settle_on(0, Source::untuned);
  }

  void warn_untuned(const std::string& why) const {
    warn(device_.options(), title_ + " runs untuned, as " + why);
  }

  Winners& winners_;
  const Stream& stream_;
  DeviceState& device_;
  const detail::Contest& contest_;
  std::string key_;  ///< It starts with the device's address.
  std::string title_;
};

}  // namespace
}  // namespace cubist::runtime

namespace cubist::detail {

AnyTuner::AnyTuner(std::string_view name) : winners_(new runtime::Winners(name)) {}

AnyTuner::~AnyTuner() {
  // A function's static is destroyed before the globals whose destructors may still call it.
  if (Dl_info module{}; dladdr(this, &module) == 0) delete winners_;
}

const Winner* AnyTuner::find(const Stream& stream, const TuningKey& key) const {
  return winners_->find(runtime::pack(stream, key));
}

const Winner& AnyTuner::choose(const Stream& stream, const TuningKey& key,
                               const Contest& contest) const {
  return *runtime::deep([&] { return &runtime::Search(*winners_, stream, key, contest).run(); });
}

}  // namespace cubist::detail
