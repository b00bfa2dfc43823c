// One small kernel for each thing that a backend must get right before any other can work.

#include <random>

#include "cubist/cubist.hpp"
#include "cubist/detail/selftest.hpp"

namespace cubist {
namespace {

using detail::selftest::Case;

constexpr int units = 128;  // the most that every device has
constexpr int cubes = 4;

void positions(Slice<const U32> in, Slice<U32> out) {
  const Index cube = cube_pos_x() + (4 * cube_pos_y()) + (16 * cube_pos_z());
  const Index unit = unit_pos_x() + (16 * unit_pos_y()) + (256 * unit_pos_z());
  out[(cube_pos() * cube_dim()) + unit_pos()] = in[unit_pos()] + cast<U32>((cube * 4096) + unit);
}

void divergent_loop(Slice<const U32> in, Slice<U32> out) {
  U32 a = in[absolute_pos()];
  U32 b = (a >> 20) + 1;
  U32 trips = 0;
  while_ (b != 0) {
    const U32 rest = a % b;
    a = b;
    b = rest;
    trips += 1;
    if_ (rest == 2) break;
  }
  out[absolute_pos()] = (a << 8) + trips;
}

void narrow_types(Slice<const U32> in, Slice<U32> out) {
  const U32 x = in[absolute_pos()];
  const I8 byte = cast<I8>(x) * cast<I8>(x >> 8);
  const F16 rounded = cast<F16>(cast<F32>((x >> 20) + 2048));
  out[absolute_pos()] = cast<U32>(cast<I32>(byte >> 1)) ^ (cast<U32>(rounded) << 8);
}

void local_array(Slice<const U32> in, Slice<U32> out) {
  const U32 x = in[absolute_pos()];
  auto table = local<U32>(96);
  for (Index k : range(96)) table[k] = x * cast<U32>(k + 1);
  table[x % 96] += constants<U32>({2, 3, 5, 7, 11, 13, 17, 19})[x % 8];
  out[absolute_pos()] = table[(x >> 8) % 96] ^ table[x % 96];
}

void barriers(Slice<const U32> in, Slice<U32> out) {
  auto tile = shared<U32>(units);
  U32 x = in[absolute_pos()];
  for (Index round : range(3)) {
    tile[unit_pos()] = x;
    sync_cube();
    x = (x * 3) + tile[(units - 1 - unit_pos() + round) % units];
    sync_cube();
  }
  out[absolute_pos()] = x;
}

void atomics(Slice<const U32> in, Slice<Atomic<U32>> out) {
  auto sums = shared<Atomic<U32>>(units);
  const U32 x = in[absolute_pos()];
  sums[unit_pos()].store(0);
  sync_cube();
  sums[x % 16].fetch_add(x);
  sync_cube();
  out[unit_pos()].fetch_add(sums[unit_pos()].load());
  out[units + (x % 16)].fetch_max(x);
}

void planes(Slice<const U32> in, Slice<U32> out) {
  const U32 x = in[absolute_pos()];
  const U32 vote = cast<U32>(plane_any(x % 32 == 0));
  out[absolute_pos()] = plane_sum(x) + (3 * plane_inclusive_sum(x)) + (5 * plane_max(x)) +
                        (7 * plane_shuffle(x, cast<Index>(x) % plane_dim())) + vote;
}

template <auto Kernel>
Case on_random_words(const char* source, std::uint64_t seed, Grid grid = {cubes, units}) {
  return {.source = source, .run = [=](const Device& device) -> AnyBuffer {
            std::mt19937_64 random(seed);
            std::vector<std::uint32_t> words(grid.cubes.volume() * grid.units.volume());
            for (std::uint32_t& word : words) word = static_cast<std::uint32_t>(random());
            const auto out = device.zeros<std::uint32_t>(words.size());
            launch<Kernel>(device, grid, device.upload(words), out);
            return out;
          }};
}

}  // namespace

std::vector<Case> detail::selftest::basic_cases(const Target& target, std::uint64_t seed) {
  std::vector<Case> cases{
      on_random_words<positions>("The positions in a 3-D grid", seed, {{3, 2, 2}, {8, 4, 2}}),
      on_random_words<divergent_loop>("A divergent loop of integer divisions", seed),
      on_random_words<narrow_types>("Arithmetic on I8, and rounding to F16", seed),
      on_random_words<local_array>("A local and a constant array, at random indices", seed),
      on_random_words<barriers>("An exchange through shared memory, with barriers", seed),
      on_random_words<atomics>("Atomics in shared memory and in a buffer", seed)};
  if (target.supports.planes)
    cases.push_back(
        on_random_words<planes>("A plane's sum, scan, maximum, shuffle and vote", seed));
  return cases;
}

}  // namespace cubist
