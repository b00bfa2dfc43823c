#include "kernels/dispatch/decoys.hpp"

#include "cubist/cubist.hpp"
#include "runtime/streams/rehearsal.hpp"

namespace cubist::kernels {
namespace {

void count_up(Slice<Int> counts, Index first, Index step) {
  const Index k = absolute_pos();
  if_ (k < counts.size()) counts[k] = cast<Int>(counts.element_type(), first + (k * step));
}

}  // namespace

AnyTensor realistic_counts(const Stream& stream, const AnyTensor& counts, std::uint64_t first,
                           std::uint64_t step) {
  const runtime::Rehearsal* trial = runtime::Rehearsal::current();
  if (trial == nullptr || !trial->has_decoys()) return counts;
  const AnyBuffer made = stream.empty(counts.element_type(), counts.size());
  launch<count_up>(stream, cover(counts.size()), made, first, step);
  return {made, counts.shape()};
}

}  // namespace cubist::kernels
