#include <atomic>

#include "check/checked.hpp"

namespace cubist::test {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
constexpr auto acquire = std::memory_order_acquire;
constexpr auto release = std::memory_order_release;
constexpr auto acq_rel = std::memory_order_acq_rel;

using Flag = const Atomic<I32>&;
using Signal = std::function<void(Flag)>;
using Wait = std::function<I32(Flag)>;

/// The first unit writes data and signals; the second may touch the flag; the third reads the data.
IntKernel message(const Signal& signal, const Wait& wait, const Signal& between = [](Flag) {}) {
  return [=](Input, Output out) {
    const Atomic<I32> flag = out.as<Atomic<I32>>()[0];
    if_ (absolute_pos() == 0) {
      cite_next_line();
      out[1] = 42;
      signal(flag);
    }
    if_ (absolute_pos() == 1) between(flag);
    blame_next_line();
    if_ (absolute_pos() == 2 && wait(flag) == 1) out[2] = out[1];
  };
}

Signal store(std::memory_order order, Scope scope = Scope::device) {
  return [=](Flag flag) { flag.store(1, order, scope); };
}
Wait load(std::memory_order order, Scope scope = Scope::device) {
  return [=](Flag flag) { return flag.load(order, scope); };
}

const Trial three_cubes{.grid = {.cubes = 3}};
const Trial three_units{.grid = {.units = 3}};

void expect_delivered(const Trial& trial, const IntKernel& kernel,
                      Location where = Location::current()) {
  expect_outputs(open_check(), trial, {1, 42, 42}, kernel, where);
}

TEST(Atomics, ReleaseAndAcquireOrderOtherData) {
  for (const Trial& trial : {three_cubes, three_units}) {
    expect_delivered(trial, message(store(release), load(acquire)));
    expect_delivered(trial,
                     message(store(std::memory_order_seq_cst), load(std::memory_order_seq_cst)));
    expect_fault(trial, {"a race"}, message(store(relaxed), load(acquire)));
    expect_fault(trial, {"a race"}, message(store(release), load(relaxed)));
  }
}

TEST(Atomics, CubeScopeStopsAtTheCube) {
  for (const IntKernel& kernel : {message(store(release, Scope::cube), load(acquire)),
                                  message(store(release), load(acquire, Scope::cube))}) {
    expect_delivered(three_units, kernel);
    expect_fault(three_cubes, {"a race"}, kernel);
  }
}

TEST(Atomics, FencesStandInForOrders) {
  const Signal fence_then_store = [](Flag flag) {
    atomic_fence(release);
    flag.store(1);
  };
  const Signal store_then_fence = [](Flag flag) {
    flag.store(1);
    atomic_fence(release);
  };
  const Wait load_then_fence = [](Flag flag) {
    const I32 seen = flag.load();
    atomic_fence(acquire);
    return seen;
  };
  const Wait fence_then_load = [](Flag flag) {
    atomic_fence(acquire);
    return flag.load();
  };
  expect_delivered(three_cubes, message(fence_then_store, load_then_fence));
  expect_delivered(three_cubes, message(fence_then_store, load(acquire)));
  expect_delivered(three_cubes, message(store(release), load_then_fence));
  expect_fault(three_cubes, {"a race"}, message(store_then_fence, load_then_fence));
  expect_fault(three_cubes, {"a race"}, message(fence_then_store, fence_then_load));
}

TEST(Atomics, OnlyAnUpdateContinuesAReleaseSequence) {
  const Signal update = [](Flag flag) { flag.fetch_add(0); };
  expect_delivered(three_cubes, message(store(release), load(acquire), update));
  expect_fault(three_cubes, {"a race"}, message(store(release), load(acquire), store(relaxed)));
}

TEST(Atomics, AWriteAfterTheReleaseIsNotOrdered) {
  expect_fault({.grid = {.cubes = 2}}, {"a race"}, [](Input, Output out) {
    const Atomic<I32> flag = out.as<Atomic<I32>>()[0];
    flag.exchange(1, acq_rel);
    blame_next_line();
    out[1] = 42;
  });
}

TEST(Atomics, RaceWithPlainAccessesOnly) {
  const Trial trial{.grid = {.cubes = 2, .units = 2}};
  expect_outputs(open_check(), trial, {unwritten + 4},
                 [](Input, Output out) { out.as<Atomic<I32>>()[0].fetch_add(1); });
  expect_fault(trial, {"reads element 0", "atomically writes it"}, [](Input, Output out) {
    out.as<Atomic<I32>>()[0].fetch_add(1);
    blame_next_line();
    if_ (absolute_pos() == 3) out[1] = out[0];
  });
  expect_fault(trial, {"writes element 0", "atomically reads it"}, [](Input, Output out) {
    out[absolute_pos() + 1] = out.as<Atomic<I32>>()[0].load();
    blame_next_line();
    if_ (absolute_pos() == 3) out[0] = 1;
  });
  // An exchange that fails only reads.
  expect_outputs(open_check(), trial, Ints(5, unwritten), [](Input, Output out) {
    I32 expected = 1;
    out.as<Atomic<I32>>()[0].compare_exchange(expected, 2);
    out[absolute_pos() + 1] = out[0];
  });
}

TEST(Atomics, TheLastCubeReadsWhatAllOthersWrote) {
  constexpr int cubes = 100;
  constexpr int units = 40;
  const auto total = [](std::memory_order order) {
    return [=](Input, Output out) {
      auto is_last = shared<Bool>(1);
      out[absolute_pos() + 2] = 1;
      sync_storage();
      if_ (unit_pos() == 0) {
        is_last[0] = out.as<Atomic<I32>>()[0].fetch_add(1, order) == unwritten + cubes - 1;
      }
      sync_storage();
      if_ (!is_last[0] || unit_pos() != units - 1) return;
      I32 sum = 0;
      for (Index k : range(cubes * units)) sum += out[k + 2];
      out[1] = sum;
    };
  };
  const auto run_with = [&](std::memory_order order) {
    return run(open_check(), {.grid = {cubes, units}}, (cubes * units) + 2, total(order));
  };
  EXPECT_EQ(run_with(acq_rel)[1], cubes * units);
  expect_error(ErrorKind::check_failed, {"a race"}, [&] { run_with(release); });
}

// Every unit comes to know of all before it, which must not cost the square of their number.
TEST(Atomics, ALockServesManyUnits) {
  constexpr int cubes = 50'000;
  expect_outputs(open_check(), {.grid = {.cubes = cubes}}, {unwritten, unwritten + cubes},
                 [](Input, Output out) {
                   const Atomic<I32> lock = out.as<Atomic<I32>>()[0];
                   while_ (lock.exchange(1, acquire) == 1) {
                   }
                   out[1] += 1;
                   lock.store(unwritten, release);
                 });
}

}  // namespace
}  // namespace cubist::test
