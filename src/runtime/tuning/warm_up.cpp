#include "cubist/runtime/cache.hpp"
#include "runtime/streams/rehearsal.hpp"

namespace cubist::runtime {
namespace {

/// Keeps every buffer, and marks those that a launch which does not run was to fill.
class WarmUp final : public Rehearsal {
 public:
  WarmUp() : Rehearsal(Kind::warm_up) {}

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
};

}  // namespace
}  // namespace cubist::runtime

bool cubist::detail::is_warming_up() { return runtime::is_warming_up(); }

bool cubist::detail::is_in_tuning_trial() {
  return runtime::Rehearsal::current() != nullptr && !runtime::is_warming_up();
}

void cubist::detail::warm_up(void (*call)(const void*), const void* function) {
  runtime::WarmUp().run([&] { call(function); });
}
