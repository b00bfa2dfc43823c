// Sequence alignment, a graph search, option prices, and clustering.

#include <random>

#include "data.hpp"
#include "everyday/programs.hpp"

namespace cubist::bench {
namespace {

constexpr int letters = 256;

/// Smith-Waterman. A cube has a pair of sequences, and sweeps the antidiagonals of their table.
void align(Slice<const U8> queries, Slice<const U8> targets, Slice<Atomic<I32>> scores) {
  const auto diagonals = shared<I32>(3 * (letters + 1));
  const auto target = shared<U8>(letters);
  const I32 row(unit_pos());
  const U8 own = queries[absolute_pos()];
  target[row] = targets[absolute_pos()];
  for (const I32 k : range(row, 3 * (letters + 1), letters)) diagonals[k] = 0;
  I32 best, before, last = letters + 1, next = 2 * (letters + 1);
  for (const I32 step : range(0, (2 * letters) - 1)) {
    sync_cube();
    const I32 column = step - row;
    if_ (column >= 0 && column < letters) {
      const I32 matched = diagonals[before + row] + select(own == target[column], I32(2), -1);
      const I32 gap = max(diagonals[last + row], diagonals[last + row + 1]) - 1;
      const I32 score = max(max(matched, gap), 0);
      diagonals[next + row + 1] = score;
      best = max(best, score);
    }
    const I32 oldest = before;
    before = last;
    last = next;
    next = oldest;
  }
  scores[cube_pos()].fetch_max(best);
}

Placement wavefront(bool is_large) {
  const std::size_t pairs = is_large ? 8192 : 64;
  std::vector<std::uint8_t> bases;
  for (const float noise : random_floats(2 * pairs * letters, 2))
    bases.push_back(static_cast<std::uint8_t>(2 + noise));
  return [=](const Side& on) -> Instance {
    const auto both = on.device.upload(bases);
    const auto queries = both.subbuffer(0, pairs * letters);
    const auto targets = both.subbuffer(pairs * letters, pairs * letters);
    const auto scores = on.device.zeros<int>(pairs);
    return {[=] { on.run<align>("align", {pairs, letters}, queries, targets, scores); },
            as_floats(scores)};
  };
}

void expand(Slice<const U32> starts, Slice<const U32> edges, Slice<Atomic<U32>> levels,
            Slice<const U32> frontier, Slice<U32> next, Slice<Atomic<U32>> found, U32 level,
            U32 count) {
  const Index i = absolute_pos();
  if_ (i >= count) return;
  const U32 node = frontier[i];
  for (const U32 k : range(starts[node], starts[node + 1])) {
    const U32 other = edges[k];
    if_ (levels[other].fetch_min(level) > level) next[found[0].fetch_add(1)] = other;
  }
}

/// Breadth first. The host reads the frontier's size after each level.
Placement search(bool is_large) {
  const unsigned n = is_large ? 1 << 21 : 1 << 14;
  std::mt19937 random(std::random_device{}());
  std::vector<unsigned> starts{0}, ends;
  for (unsigned node = 0; node < n; ++node) {
    for (unsigned k = 4 + (random() % 9); k > 0; --k)
      ends.push_back((node + n - (n / 64) + (random() % (n / 32))) % n);
    starts.push_back(ends.size());
  }
  std::vector<unsigned> unvisited(n, 1000);
  unvisited[0] = 0;
  return [=](const Side& on) -> Instance {
    const Device& device = on.device;
    const auto rows = device.upload(starts), edges = device.upload(ends);
    const auto fresh = device.upload(unvisited), levels = device.empty<unsigned>(n);
    const auto found = device.empty<unsigned>(1);
    const std::array queues{device.empty<unsigned>(n), device.empty<unsigned>(n)};
    const auto work = [=] {
      const Stream stream(on.device);
      stream.copy(fresh, levels);
      stream.clear(queues[1].subbuffer(0, 1));
      for (unsigned level = 1, count = 1; count > 0; ++level) {
        stream.clear(found);
        on.run<expand>("expand", cover(count), rows, edges, levels, queues[level % 2],
                       queues[1 - (level % 2)], found, level, count);
        count = found.read()[0];
      }
    };
    return {work, as_floats(levels)};
  };
}

/// Monte Carlo, for an option on the mean of a stock's price along a path.
void price(Slice<const F32> noise, Slice<F32> prices, I32 steps, U32 n) {
  const Index i = absolute_pos();
  if_ (i >= n) return;
  U32 state = (U32(i) * 747796405U) + 1;
  const auto uniform = [&] {
    state = (state * 1664525U) + 1013904223U;
    return (F32(state >> 8) + 0.5F) * 0x1p-24F;
  };
  F32 stock = 100 + (10 * noise[i]), sum;
  for ([[maybe_unused]] const I32 step : range(steps)) {
    const F32 radius = sqrtf(-2 * logf(uniform()));
    stock *= expf(0.0005F + (0.02F * radius * cosf(6.2831853F * uniform())));
    sum += stock;
  }
  prices[i] = fmaxf((sum / F32(steps)) - 90, 0.0F);
}

Placement options(bool is_large) {
  const unsigned n = is_large ? 1 << 21 : 1 << 18;
  return [=, start = random_floats(n, 1)](const Side& on) -> Instance {
    const auto noise = on.device.upload(start), prices = on.device.empty<float>(n);
    return {[=] { on.run<price>("price", cover(n), noise, prices, 64, n); }, as_floats(prices)};
  };
}

constexpr int features = 16;

/// A step of k-means.
void assign(Slice<const F32> points, Slice<const F32> centres, Slice<F32> distances, I32 clusters,
            U32 n) {
  const Index i = absolute_pos();
  if_ (i >= n) return;
  const auto point = local<F32>(features);
  for (const Index k : range(features)) point[k] = points[(features * i) + k];
  F32 least = 1e30F;
  for (const I32 cluster : range(clusters)) {
    F32 squares;
    for (const I32 k : range(0, features)) {
      const F32 apart = point[k] - centres[(features * cluster) + k];
      squares += apart * apart;
    }
    least = fminf(least, squares);
  }
  distances[i] = least;
}

Placement clusters(bool is_large) {
  constexpr int count = 64;
  const unsigned n = is_large ? 1 << 21 : 1 << 16;
  return [=, start = random_floats(std::size_t{features} * n, 1),
          means = random_floats(std::size_t{features} * count, 1)](const Side& on) -> Instance {
    const auto points = on.device.upload(start), centres = on.device.upload(means);
    const auto distances = on.device.empty<float>(n);
    return {[=] { on.run<assign>("assign", cover(n), points, centres, distances, count, n); },
            as_floats(distances)};
  };
}

}  // namespace

std::vector<Program> analysis_programs() {
  return {{"wavefront", wavefront, 0},
          {"search", search, 0},
          {"options", options, 1e-3, true},
          {"clusters", clusters, 1e-5}};
}

}  // namespace cubist::bench
