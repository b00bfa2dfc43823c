#include "runtime/streams/cautions.hpp"

#include "cubist/error.hpp"
#include "runtime/streams/capture.hpp"
#include "runtime/streams/rehearsal.hpp"

namespace cubist::runtime {

void require_writable(std::span<const Access> accesses) {
  for (const auto& [allocation, writes] : accesses) {
    if (!writes || allocation->caution != Caution::read_only) continue;
    throw Error(ErrorKind::invalid_argument,
                "cannot write a buffer that was adopted as read-only, and a launch may write each "
                "slice or tensor whose elements are not const: copy it to a buffer of your own");
  }
}

void heed_cautions(std::span<const Access> accesses) {
  require_writable(accesses);
  const auto is_written = [&](const Allocation* allocation) {
    return std::ranges::any_of(
        accesses, [&](const Access& use) { return use.allocation == allocation && use.writes; });
  };
  bool reads_unfilled = false;
  for (const Access& access : accesses) {
    if (access.allocation->caution == Caution::scratch) reject_scratch();
    reads_unfilled |=
        access.allocation->caution == Caution::unfilled && !is_written(access.allocation);
  }
  if (reads_unfilled && !Rehearsal::is_within_warm_up()) {
    throw Error(ErrorKind::invalid_argument,
                "a buffer is read that a launch inside warm_up was to fill, but such launches do "
                "not run: fill it before the warm-up");
  }
  for (const auto& [allocation, writes] : accesses) {
    if (writes && allocation->caution != Caution::none)
      allocation->caution = reads_unfilled ? Caution::unfilled : Caution::none;
  }
}

}  // namespace cubist::runtime
