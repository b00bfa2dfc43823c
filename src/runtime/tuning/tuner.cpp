#include "cubist/runtime/tuner.hpp"

#include "runtime/host/deep.hpp"
#include "runtime/streams/rehearsal.hpp"
#include "runtime/tuning/search.hpp"
#include "runtime/tuning/warm_up.hpp"

namespace cubist::runtime {

class Winners : public TunerTable<detail::Winner> {
  using TunerTable::TunerTable;
};

namespace {

const detail::Winner& choose(Winners& winners, const Stream& stream, const TuningKey& key,
                             const detail::Contest& contest) {
  const Search search(winners.name(), stream, key, contest);
  const auto settle_on = [&](detail::Winner winner) -> const detail::Winner& {
    return winners.add(search.key(), std::move(winner));
  };
  if (contest.candidates.size() == 1 || !search.may_tune()) return settle_on(search.untuned());
  // One at a time on a device, or they would disturb each other's times.
  const std::scoped_lock alone(search.device().tuning_mutex());
  if (const detail::Winner* winner = winners.find(search.key())) return *winner;
  if (std::optional<detail::Winner> winner = search.stored()) return settle_on(*winner);
  if (!is_warming_up() && !stream.is_capturing())
    return settle_on(search.measure(stream, {contest.budget_seconds, contest.compile_in_parallel}));

  // Under a key that `find` never asks for, so that a later call tunes.
  const std::string for_now = std::string(sizeof(void*), is_warming_up() ? 0 : 1) + search.key();
  if (is_warming_up()) {
    compile_candidates(stream, contest, 1, contest.candidates.size() - 1);
  } else if (winners.find(for_now) == nullptr) {
    search.warn_untuned("it was first called during a capture");
  }
  return winners.add(for_now, search.untuned());
}

}  // namespace
}  // namespace cubist::runtime

namespace cubist::detail {

AnyTuner::AnyTuner(std::string_view name) : winners_(new runtime::Winners(name)) {}

AnyTuner::~AnyTuner() {
  if (!runtime::is_static(this)) delete winners_;
}

const Winner* AnyTuner::find(const Stream& stream, const TuningKey& key) const {
  return winners_->find(runtime::pack(stream, key));
}

const Winner& AnyTuner::choose(const Stream& stream, const TuningKey& key,
                               const Contest& contest) const {
  return *runtime::deep([&] { return &runtime::choose(*winners_, stream, key, contest); });
}

}  // namespace cubist::detail
