#include "kernels/dispatch/decoys.hpp"

#include "cubist/cubist.hpp"
#include "kernels/numerics/limits.hpp"
#include "runtime/streams/rehearsal.hpp"

namespace cubist::kernels {
namespace {

void count_up(Slice<Int> counts, Index first, Index step, Index most) {
  const Index k = absolute_pos();
  if_ (k < counts.size())
    counts[k] = cast<Int>(counts.element_type(), min(first + (k * step), most));
}

}  // namespace

AnyTensor realistic_counts(const Stream& stream, const AnyTensor& counts, std::uint64_t first,
                           std::uint64_t step) {
  const runtime::Rehearsal* trial = runtime::Rehearsal::current();
  if (trial == nullptr || !trial->has_decoys()) return counts;
  const AnyBuffer made = stream.empty(counts.element_type(), counts.size());
  const std::uint64_t most =
      std::min(first + (counts.size() * step), largest_count(counts.element_type()));
  launch<count_up>(stream, cover(counts.size()), made, first, step, most);
  return {made, counts.shape()};
}

}  // namespace cubist::kernels
