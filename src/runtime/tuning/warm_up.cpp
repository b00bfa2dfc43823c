#include "runtime/tuning/warm_up.hpp"

#include "base/parallel.hpp"
#include "cubist/runtime/cache.hpp"
#include "runtime/host/background.hpp"
#include "runtime/host/deep.hpp"
#include "runtime/streams/rehearsal.hpp"
#include "runtime/streams/span.hpp"

namespace cubist::runtime {
namespace {

/// Keeps every buffer, and marks those that a launch which does not run was to fill.
class WarmUp final : public Rehearsal {
 public:
  explicit WarmUp(Postponed* postponed = nullptr)
      : Rehearsal(Kind::warm_up), postponed_(postponed) {}

  Postponed* postponed() override { return postponed_; }

  void note_allocation(const AnyBuffer& buffer) override {
    change_caution(buffer, Caution::none, Caution::blank);
    Rehearsal::note_allocation(buffer);
  }

  const AnyBuffer& substitute(const AnyBuffer& buffer, bool is_written) override {
    // A write that does run clears this again.
    if (is_written) change_caution(buffer, Caution::blank, Caution::unfilled);
    return buffer;  // NOLINT(bugprone-return-const-ref-from-parameter): `redirect` refuses
                    // temporaries
  }

 private:
  Postponed* postponed_;
};

void ignoring_errors(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): tuning will report it
  }
}

}  // namespace

void compile_candidates(const Stream& stream, const detail::Contest& contest, std::size_t first,
                        std::size_t count) {
  Postponed postponed;
  WarmUp(&postponed).run([&] {
    for (const auto& candidate : std::span(contest.candidates).subspan(first, count))
      ignoring_errors([&] { contest.run(contest.function, stream, candidate.choice.get()); });
  });
  const auto& compiles = postponed.compiles;
  const bool is_profiled = !Unprofiled::is_active();
  base::all_cores().parallel_for(0, compiles.size(), 1, [&](std::uint64_t from, std::uint64_t to) {
    std::optional<Unprofiled> like_the_caller;
    if (!is_profiled) like_the_caller.emplace();
    for (std::uint64_t k = from; k < to; ++k) deep([&] { ignoring_errors(compiles[k]); });
  });
}

void compile_in_background(const std::function<void()>& work,
                           const std::shared_ptr<const void>& token) {
  Postponed postponed;
  WarmUp(&postponed).run([&] { ignoring_errors(work); });
  for (std::function<void()>& compile : postponed.compiles)
    run_in_background(
        [compile = std::move(compile), token] { deep([&] { ignoring_errors(compile); }); });
}

bool is_at_hand(const std::function<void()>& work) {
  Postponed postponed{.only_looks = true};
  try {
    WarmUp(&postponed).run(work);
  } catch (const std::exception&) {
    return false;
  }
  return !postponed.misses_any;
}

}  // namespace cubist::runtime

bool cubist::detail::is_warming_up() { return runtime::is_warming_up(); }

bool cubist::detail::is_in_tuning_trial() {
  return runtime::Rehearsal::current() != nullptr && !runtime::is_warming_up();
}

void cubist::detail::warm_up(void (*call)(const void*), const void* function) {
  runtime::WarmUp().run([&] { call(function); });
}
