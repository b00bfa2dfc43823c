// An LSD radix sort for a CPU. SIMD lanes would only fight over the counters, so a cube is one
// unit, which takes a long run of keys in order.

#include "cubist/kernels/reduce.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/sort/radix_sort.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

struct Pass {
  [[nodiscard]] Index digit_of(const Int& key, int later = 0) const {
    const Int number = (*order)(key);
    return cast<Index>(number >> cast<Int>(number.type(), shift + (later * bits))) &
           ((1 << bits) - 1);
  }
  /// Calls `visit(position, count)` for this cube's keys, several at a time. A load may wait
  /// for the addresses of earlier stores, and always does where speculative store bypass is off. So
  /// `visit` loads its keys before it stores.
  template <class Visit>
  void for_own_keys(const Index& size, const Visit& visit) const {
    constexpr int batch = 4;
    const Index first = min(cube_pos() * run, size);
    const Index end = min(first + run, size);
    const Index tail = end - ((end - first) % batch);
    for (const Index k : range(first, tail, batch)) visit(k, batch);
    for (const Index k : range(tail, end)) visit(k, 1);
  }

  Comptime<KeyOrder> order;
  Comptime<int> bits;
  U32 shift;
  Index run;
};

std::vector<Int> load_keys(const Slice<const Int>& keys, const Index& first, int count) {
  std::vector<Int> loaded;
  for (int k = 0; k < count; ++k) loaded.emplace_back(keys[first + k]);
  return loaded;
}

/// Into `counts[pass][digit][cube]`.
void count_run(Slice<const Int> keys, Slice<Int> counts, Pass pass, Comptime<int> passes) {
  const int bins = passes << pass.bits;
  const auto own = local<Index>(bins);
  pass.for_own_keys(keys.size(), [&](const Index& first, int count) {
    for (const Int& key : load_keys(keys, first, count)) {
      for (int later = 0; later < passes; ++later)
        own[pass.digit_of(key, later) + (later << pass.bits)] += 1;
    }
  });
  for (const Index bin : range(bins))
    counts[(bin * cube_count()) + cube_pos()] = cast<Int>(counts.element_type(), own[bin]);
}

void scatter_run(PassBuffers keys, std::optional<PassBuffers> values, Slice<const Int> starts,
                 Pass pass) {
  const auto next = local<Index>(1 << pass.bits);
  for (const Index bin : range(1 << pass.bits))
    next[bin] = cast<Index>(starts[(bin * cube_count()) + cube_pos()]);
  pass.for_own_keys(keys.from.size(), [&](const Index& first, int count) {
    const std::vector<Int> loaded = load_keys(keys.from, first, count);
    std::vector<Index> places;
    for (const Int& key : loaded) {
      const Index digit = pass.digit_of(key);
      places.emplace_back(next[digit]);
      next[digit] = places.back() + 1;
    }
    for (int k = 0; k < count; ++k) keys.to[places[k]] = loaded[k];
    for (int k = 0; values && k < count; ++k) values->to[places[k]] = values->from[first + k];
  });
}

}  // namespace

void serial_radix_sort(const Stream& stream, const Pairs& from, const Pairs& to, KeyOrder order,
                       int bits) {
  constexpr std::uint64_t shortest_run = 1 << 15;
  // Wider digits save a pass, if the keys are enough to repay their counters.
  const int most_bits = from.keys.size() >= 4 * shortest_run && bits > 16 ? 11 : 8;
  const std::uint64_t size = from.keys.size();
  const std::uint64_t cubes =
      std::min(processors_of(stream.device().properties()), divide_up(size, shortest_run));
  const auto passes = static_cast<int>(divide_up(bits, most_bits));
  const std::uint64_t bins = cubes << most_bits;
  const auto pass_at = [&](int pass) {
    return Pass{order, most_bits, pass * most_bits, divide_up(size, cubes)};
  };
  const auto starts_of = [&](const AnyBuffer& keys, int first, int count) {
    const AnyTensor counts(stream.empty(counter_type(size), count * bins), {count, bins});
    launch_unchecked<count_run>(stream, {cubes, 1}, keys, counts.buffer(), pass_at(first), count);
    scan(stream, counts, counts, Reduction::sum, {.exclusive = true});
    return counts.buffer();
  };
  // A single run has the same counts in any order.
  const AnyBuffer all = cubes == 1 ? starts_of(from.keys, 0, passes) : AnyBuffer();
  for_each_pass(stream, from, to, passes, [&](int pass, const Pairs& source, const Pairs& next) {
    launch_unchecked<scatter_run>(
        stream, {cubes, 1}, {source.keys, next.keys}, PassBuffers::of_values(source, next),
        cubes == 1 ? all.subbuffer(pass * bins, bins) : starts_of(source.keys, pass, 1),
        pass_at(pass));
  });
}

}  // namespace cubist::kernels
