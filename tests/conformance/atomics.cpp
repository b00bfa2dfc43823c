// Atomic operations, alone and under contention, and the order they give other accesses.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "support/every_device.hpp"
#include "support/guarantees.hpp"

namespace cubist::test {
namespace {

using Cell = Atomic<Number>;
using enum std::memory_order;

std::vector<NumberType> atomic_types(const Device& device) {
  using enum Element;
  // `WhatTheDeviceLacksIsRefused` covers the others.
  if (!device.properties().target.supports.wide_atomics) return {i32, u32, f32};
  return {i32, u32, i64, u64, f32, f64};
}

Slice<Cell> cells_of(const Slice<Numbers>& slice) { return slice.as<Cell>(slice.element_type()); }

struct Update {
  const char* name;
  Number (*on_device)(const Cell& cell, const Number& operand);
  Exact (*on_host)(NumberType type, Exact held, Exact operand);
};

Int128 whole(Exact value) { return static_cast<Int128>(value); }

Exact sum(NumberType type, Exact a, Exact b) {
  if (type.element.is_integer()) return wrapped(type, whole(a) + whole(b));
  return rounded(type, static_cast<double>(a) + static_cast<double>(b));
}

std::vector<Update> updates_of(NumberType type) {
#define UPDATE(name, result)                                                               \
  Update {                                                                                 \
    #name, [](const Cell& cell, const Number& operand) { return cell.name(operand); },     \
        []([[maybe_unused]] NumberType type, [[maybe_unused]] Exact a, Exact b) -> Exact { \
          return result;                                                                   \
        }                                                                                  \
  }
  std::vector<Update> updates{UPDATE(exchange, b), UPDATE(fetch_add, sum(type, a, b)),
                              UPDATE(fetch_sub, sum(type, a, -b)),
                              UPDATE(fetch_min, std::isnan(b) ? b : std::min(a, b)),
                              UPDATE(fetch_max, std::isnan(b) ? b : std::max(a, b))};
  if (type.element.is_integer()) {
    updates.insert(updates.end(), {UPDATE(fetch_and, wrapped(type, whole(a) & whole(b))),
                                   UPDATE(fetch_or, wrapped(type, whole(a) | whole(b))),
                                   UPDATE(fetch_xor, wrapped(type, whole(a) ^ whole(b)))});
  }
#undef UPDATE
  return updates;
}

void expect_updates(const Device& device, NumberType type, bool in_shared_memory) {
  const Exacts values = edge_values(type);
  const std::size_t units = values.size() * values.size();
  const std::vector<Update> updates = updates_of(type);
  const AnyBuffer earlier = prefilled(device, type, units * updates.size());
  const AnyBuffer later = prefilled(device, type, units * updates.size());
  run_on(device, {.grid = {.units = units}}, {upload(device, type, values), earlier, later}, 1,
         [&](const NumberSlices& slices) {
           const Slice<Cell> cells =
               in_shared_memory ? shared<Cell>(type.element, later.size()) : cells_of(slices[2]);
           Index place = unit_pos();
           for (const Update& update : updates) {
             cells[place].store(slices[0][unit_pos() / values.size()][0]);
             slices[1][place] =
                 update.on_device(cells[place], slices[0][unit_pos() % values.size()][0]);
             slices[2][place] = cells[place].load();
             place += units;
           }
         });

  Mismatches wrong(type.name());
  const Exacts given = read(earlier);
  const Exacts left = read(later);
  for (std::size_t k = 0; k < given.size(); ++k) {
    const Update& update = updates[k / units];
    const Exact a = values[k % units / values.size()];
    const Exact b = values[k % values.size()];
    const std::string what = std::string(update.name) + " of " + spell(b) + " on " + spell(a);
    if (!identical(given[k], a)) wrong.add("the result of " + what, given[k], a);
    const Exact expected = update.on_host(type, a, b);
    const bool computes = &update != &updates.front();
    if (computes && may_flush(device, type.element.element, {a, b, expected})) continue;
    if (!identical(left[k], expected) && left[k] != expected) wrong.add(what, left[k], expected);
  }
}

DEVICE_TEST(Atomics, EveryUpdateOfABuffer) {
  for (const NumberType type : atomic_types(device)) expect_updates(device, type, false);
}

DEVICE_TEST(Atomics, EveryUpdateOfSharedMemory) {
  for (const NumberType type : atomic_types(device)) expect_updates(device, type, true);
}

DEVICE_TEST(Atomics, CompareExchangeGivesWhatItFound) {
  for (const NumberType type : atomic_types(device)) {
    const AnyBuffer cell = upload(device, type, {5, 5});
    const AnyBuffer seen = prefilled(device, type, 4);
    run_on(device, {.grid = {.units = 2}}, {cell, seen}, 1, [&](const NumberSlices& slices) {
      Number expected = cast(type.element, unit_pos() + 4);
      const Bool stored = cells_of(slices[0])[unit_pos()].compare_exchange(expected, 9);
      slices[1][2 * unit_pos()] = cast(type.element, stored);
      slices[1][(2 * unit_pos()) + 1] = expected;
    });
    EXPECT_EQ(read(seen), (Exacts{0, 5, 1, 5})) << type.name();
    EXPECT_EQ(read(cell), (Exacts{5, 9})) << type.name();
  }
}

DEVICE_TEST(Atomics, CompareExchangeComparesBits) {
  expect_in_every_form(device, {0, 0x7FC0'0001}, {0, 7, 0, 1}, [](Input in, Output out) {
    out[0] = in[0];
    out[1] = in[1];
    const auto cells = out.as<Atomic<F32>>();
    F32 negative_zero = -0.0;
    F32 nan = bit_cast<F32>(in[1]);
    out[2] = cast<I32>(cells[0].compare_exchange(negative_zero, 1));
    out[3] = cast<I32>(cells[1].compare_exchange(nan, bit_cast<F32>(7)));
  });
}

DEVICE_TEST(Atomics, EachUnitGetsItsOwnTicket) {
  constexpr int units = 1500;
  for (const NumberType type : atomic_types(device)) {
    const AnyBuffer totals = upload(device, type, {0, 0, 9999});
    const AnyBuffer tickets = prefilled(device, type, units);
    run_on(device, {.grid = {.cubes = 15, .units = 100}}, {totals, tickets}, 1,
           [&](const NumberSlices& slices) {
             const Slice<Cell> cells = cells_of(slices[0]);
             const Number ticket = cells[0].fetch_add(1);
             slices[1][absolute_pos()] = ticket;
             cells[1].fetch_max(ticket);
             if_ (ticket > 70) cells[2].fetch_min(ticket);
           });
    Exacts found = read(tickets);
    std::ranges::sort(found);
    Exacts expected(units);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_TRUE(found == expected) << type.name();
    EXPECT_EQ(read(totals), (Exacts{units, units - 1, 71})) << type.name();
  }
}

void histogram(Slice<const U32> values, Slice<Atomic<U32>> counts) {
  const auto own = shared<Atomic<U32>>(7);
  own[unit_pos()].store(0);
  sync_cube();
  if_ (absolute_pos() < values.size()) own[values[absolute_pos()]].fetch_add(1);
  sync_cube();
  counts[unit_pos()].fetch_add(own[unit_pos()].load());
}

DEVICE_TEST(Atomics, HistogramThroughSharedMemory) {
  std::vector<unsigned> values(3000);
  std::vector<unsigned> expected(7);
  for (unsigned k = 0; k < values.size(); ++k) ++expected[values[k] = k * k % 1009 % 7];
  const Buffer<unsigned> counts = device.zeros<unsigned>(7);
  launch<histogram>(device, cover(values.size()), device.upload(values), counts);
  EXPECT_EQ(counts.read(), expected);
}

DEVICE_TEST(Atomics, RetryLoopLosesNoUpdate) {
  expect_outputs(device, {.grid = {.cubes = 6, .units = 50}}, {unwritten + (299 * 150)},
                 [](Input /*in*/, Output out) {
                   const Atomic<I32> cell = out.as<Atomic<I32>>()[0];
                   I32 seen = cell.load();
                   while_ (!cell.compare_exchange(seen, seen + cast<I32>(absolute_pos()))) {
                   }
                 });
}

DEVICE_TEST(Atomics, EveryOrderAndScope) {
  if (!device.properties().target.supports.ordered_atomics) {
    GTEST_SKIP() << "the device has only relaxed atomics";
  }
  expect_outputs(device, {}, {1 + (2 * 6 * 2), 12}, [](Input /*in*/, Output out) {
    const Atomic<I32> cell = out.as<Atomic<I32>>()[0];
    cell.store(1);
    I32 exchanged = 0;
    for (const Scope scope : {Scope::cube, Scope::device}) {
      for (const auto order : {relaxed, consume, acquire, release, acq_rel, seq_cst}) {
        I32 expected = cell.fetch_add(1, order, scope) + 1;
        exchanged += cast<I32>(cell.compare_exchange(expected, expected + 1, order, scope));
        atomic_fence(order, scope);
      }
      cell.store(cell.load(acquire, scope), release, scope);
      cell.store(cell.load(seq_cst, scope), seq_cst, scope);
    }
    out[1] = exchanged;
  });
}

DEVICE_TEST(Atomics, WhatTheDeviceLacksIsRefused) {
  const Support& supports = device.properties().target.supports;
  if (supports.wide_atomics && supports.ordered_atomics) GTEST_SKIP() << "the device has them all";
  if (!supports.wide_atomics && supports.int64) {
    expect_refused(device, ErrorKind::unsupported, {"atomics on U64"}, [](Input, Output out) {
      blame_next_line();
      out.as<Atomic<U64>>()[0].fetch_add(1);
    });
  }
  if (!supports.ordered_atomics) {
    expect_refused(device, ErrorKind::unsupported, {"with an order"}, [](Input, Output out) {
      blame_next_line();
      out.as<Atomic<I32>>()[0].store(1, release);
    });
  }
}

/// Each cube writes one part and counts itself; the last to do so adds up all the parts.
void expect_last_cube_sees_all(const Device& device,
                               const std::function<I32(const Atomic<I32>&)>& count) {
  constexpr int cubes = 200;
  Ints expected{unwritten + cubes, cubes * (cubes - 1) / 2};
  for (int k = 0; k < cubes; ++k) expected.push_back(k);
  expect_outputs(device, {.grid = {.cubes = cubes}}, expected, [&](Input /*in*/, Output out) {
    out[cube_pos() + 2] = cast<I32>(cube_pos());
    if_ (count(out.as<Atomic<I32>>()[0]) != unwritten + cubes - 1) return;
    I32 total = 0;
    for (const Index k : range(cube_count())) total += out[k + 2];
    out[1] = total;
  });
}

DEVICE_TEST(Atomics, ReleaseAndAcquirePublishPlainWrites) {
  if (!device.properties().target.supports.ordered_atomics) {
    GTEST_SKIP() << "the device has only relaxed atomics";
  }
  expect_last_cube_sees_all(device,
                            [](const Atomic<I32>& cell) { return cell.fetch_add(1, acq_rel); });
}

DEVICE_TEST(Atomics, FencesPublishPlainWrites) {
  if (!device.properties().target.supports.ordered_atomics) {
    GTEST_SKIP() << "the device has only relaxed atomics";
  }
  expect_last_cube_sees_all(device, [](const Atomic<I32>& cell) {
    atomic_fence(release);
    I32 earlier = cell.fetch_add(1);
    atomic_fence(acquire);
    return earlier;
  });
}

void pass_along(Slice<Atomic<U32>> next_ticket, Slice<Atomic<U32>> done, Slice<U32> sums) {
  const U32 ticket = next_ticket[0].fetch_add(1);
  U32 before = 0;
  if_ (ticket > 0) {
    while_ (done[ticket - 1].load(acquire) == 0) {
    }
    before = sums[ticket - 1];
  }
  sums[ticket] = before + ticket;
  done[ticket].store(1, release);
}

DEVICE_TEST(Atomics, ACubeMayWaitForOneThatHasStarted) {
  if (!device.properties().cubes_make_progress) GTEST_SKIP() << "the device promises no progress";
  constexpr unsigned cubes = 300;
  const Buffer<unsigned> sums = device.zeros<unsigned>(cubes);
  launch<pass_along>(device, {.cubes = cubes}, device.zeros<unsigned>(1),
                     device.zeros<unsigned>(cubes), sums);
  EXPECT_EQ(sums.read().back(), cubes * (cubes - 1) / 2);
}

}  // namespace
}  // namespace cubist::test
