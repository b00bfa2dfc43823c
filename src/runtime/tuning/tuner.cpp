#include "cubist/runtime/tuner.hpp"

#include <list>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <unordered_map>

#include "cubist/error.hpp"
#include "hal/per_thread.hpp"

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
  std::shared_mutex mutex_;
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
std::string_view pack(const Stream& stream, TuningKey key) {
  auto& packed = hal::per_thread<PackedKey>();
  packed.bytes.clear();
  packed.add(&stream.device().properties());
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

void require_valid(const std::string& tuner, const detail::Contest& contest) {
  const auto refuse = [&](const std::string& fault) {
    throw Error(ErrorKind::invalid_argument, "the tuner " + tuner + " " + fault);
  };
  if (contest.candidates.empty()) refuse("needs at least one candidate");
  std::set<std::string_view> names;
  for (const auto& candidate : contest.candidates) {
    if (!names.insert(candidate.name).second) {
      refuse("has two candidates named '" + candidate.name + "'");
    }
  }
}

}  // namespace
}  // namespace cubist::runtime

namespace cubist::detail {

AnyTuner::AnyTuner(std::string_view name) : winners_(std::make_unique<runtime::Winners>(name)) {}
AnyTuner::~AnyTuner() = default;

const Winner* AnyTuner::find(const Stream& stream, TuningKey key) const {
  return winners_->find(runtime::pack(stream, key));
}

const Winner& AnyTuner::choose(const Stream& stream, TuningKey key, const Contest& contest) const {
  runtime::require_valid(winners_->name(), contest);
  const auto& first = contest.candidates.front();
  return winners_->add(runtime::pack(stream, key), {first.choice, {.winner = first.name}});
}

}  // namespace cubist::detail
