// Branches, loops and jumps mean what they mean in C++.

#include <array>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

Ints six() { return {3, -1, 4, 10, 5, 2}; }

/// Gives each of 70 units its own number, so that the units of a plane take different paths.
void expect_for_each_unit(const Device& device, int (*plain)(int), I32 (*traced)(I32),
                          Location where = Location::current()) {
  constexpr int units = 70;
  const auto number = [](int unit) { return unit * 11 % 29; };
  expect_outputs(
      device, {.in = tabulate(units, number), .grid = {.units = units}},
      tabulate(units, [&](int unit) { return plain(number(unit)); }),
      [&](Input in, Output out) { out[unit_pos()] = call([&] { return traced(in[unit_pos()]); }); },
      where);
}

DEVICE_TEST(Branches, OnlyTheTakenArmRuns) {
  expect_in_every_form(device, six(), {1, unwritten, unwritten, 4, 5}, [](Input in, Output out) {
    if_ (in[0] > 0) out[0] = 1;
    if_ (in[1] > 0) out[1] = 2;
    if_ (in[1] > 0) {
      out[2] = 3;
    } else {
      out[3] = 4;
    }
    out[4] = 5;
  });
}

DEVICE_TEST(Branches, ElseIfChain) {
  expect_in_every_form(device, six(), {123}, [](Input in, Output out) {
    out[0] = 0;
    for (const Index i : range(in.size())) {
      if_ (in[i] < 0) {
        out[0] += 100;
      } else if_ (in[i] > 4) {
        out[0] += 10;
      } else {
        out[0] += 1;
      }
    }
  });
}

DEVICE_TEST(Branches, HostConditionIsDecidedWhileRecording) {
  expect_outputs(device, {}, {2}, [](Input /*in*/, Output out) {
    int host = 1;
    if_ (host == 1) host = 2;
    if_ (host == 1) return;
    out[0] = host;
  });
}

DEVICE_TEST(Branches, ConditionIsReadOnce) {
  expect_in_every_form(device, {1}, {1, unwritten}, [](Input in, Output out) {
    Bool flag = in[0] > 0;
    if_ (flag) {
      flag = false;
      out[0] = 1;
    } else {
      out[1] = 1;
    }
  });
}

DEVICE_TEST(Branches, ReturnEndsOnlyItsUnit) {
  const Ints expected = tabulate(100, [](int k) { return k % 3 == 0 ? unwritten : k; });
  expect_outputs(device, {.grid = {.cubes = 2, .units = 50}}, expected,
                 [](Input /*in*/, Output out) {
                   if_ (absolute_pos() % 3 == 0) return;
                   out[absolute_pos()] = cast<I32>(absolute_pos());
                 });
}

DEVICE_TEST(Branches, ArmThatNoUnitTakesHasNoEffect) {
  expect_outputs(device, {.in = Ints(40, 1), .grid = {.units = 40}}, Ints(2, unwritten),
                 [](Input in, Output out) {
                   if_ (in[unit_pos()] == 0) {
                     out[0] = 1;
                     while_ (in[0] == 1) out.as<Atomic<I32>>()[1].fetch_add(1);
                   }
                 });
}

DEVICE_TEST(Branches, ManyExitsInARow) {
  expect_for_each_unit(
      device, [](int x) { return x < 24 ? x * (x + 1) / 2 : -1; },
      [](I32 x) -> I32 {
        I32 sum = 0;
        for (int k = 0; k < 24; ++k) {
          sum += k;
          if_ (x == k) return sum;
        }
        return -1;
      });
}

DEVICE_TEST(Loops, BreakAndContinue) {
  expect_in_every_form(device, six(), {107}, [](Input in, Output out) {
    I32 sum = 0;
    for (const Index i : range(in.size())) {
      if_ (in[i] < 0) continue;
      if_ (in[i] > 9) {
        sum += 100;
        break;
      }
      sum += in[i];
    }
    out[0] = sum;
  });
}

DEVICE_TEST(Loops, ReturnFromNestedLoops) {
  expect_in_every_form(device, six(), {13, unwritten}, [](Input in, Output out) {
    for (const Index i : range(in.size())) {
      for (const Index j : range(in.size())) {
        if_ (in[i] + in[j] > 12) {
          out[0] = in[i] + in[j];
          return;
        }
      }
    }
    out[1] = 77;
  });
}

DEVICE_TEST(Loops, BreakLeavesOnlyTheInnerLoop) {
  expect_in_every_form(device, {4}, {10}, [](Input in, Output out) {
    out[0] = 0;
    for (const I32 i : range(in[0])) {
      for (const I32 j : range(in[0])) {
        out[0] += 1;
        if_ (j == i) break;
      }
    }
  });
}

DEVICE_TEST(Loops, WhileWithAGuardedLoad) {
  expect_in_every_form(device, six(), {23, 6}, [](Input in, Output out) {
    Index i = 0;
    I32 sum = 0;
    while_ (i < in.size() && in[i] < 99) sum += in[i++];
    out[0] = sum;
    out[1] = cast<I32>(i);
  });
}

DEVICE_TEST(Loops, ContinueInWhileTestsTheConditionAgain) {
  expect_in_every_form(device, {7}, {16}, [](Input in, Output out) {
    I32 n = 0;
    I32 sum = 0;
    while_ (n < in[0]) {
      ++n;
      if_ (n % 2 == 0) continue;
      sum += n;
    }
    out[0] = sum;
  });
}

DEVICE_TEST(Loops, UnitsLeaveAfterDifferentTrips) {
  expect_for_each_unit(
      device,
      [](int x) {
        int steps = 0;
        for (; x > 1; ++steps) x = x % 2 == 0 ? x / 2 : (3 * x) + 1;
        return steps;
      },
      [](I32 x) -> I32 {
        I32 steps = 0;
        for ([[maybe_unused]] const auto trip : forever()) {
          if_ (x <= 1) break;
          x = select(x % 2 == 0, x / 2, (3 * x) + 1);
          ++steps;
        }
        return steps;
      });
}

DEVICE_TEST(Loops, UniformValueLeavesADivergentLoop) {
  expect_for_each_unit(
      device, [](int x) { return x * 3; },
      [](I32 x) -> I32 {
        I32 last = -1;
        for (const I32 k : range(I32(100))) {
          last = k * 3;
          if_ (k == x) break;
        }
        return last;
      });
}

DEVICE_TEST(Loops, VariablesRotate) {
  expect_in_every_form(device, {10}, {55, 89}, [](Input in, Output out) {
    I32 a = 0;
    I32 b = 1;
    for ([[maybe_unused]] const I32 k : range(in[0])) {
      const I32 next = a + b;
      a = b;
      b = next;
    }
    out[0] = a;
    out[1] = b;
  });
}

DEVICE_TEST(Unroll, JumpsUnderDeviceControl) {
  expect_in_every_form(device, six(), {9}, [](Input in, Output out) {
    out[0] = 0;
    for (const int k : unroll(6)) {
      if_ (in[k] < 0) continue;
      if_ (in[k] > 9) break;
      out[0] += in[k] * k;
    }
    out[0] += 1;
  });
}

DEVICE_TEST(Unroll, HostJumpsAndNoTrips) {
  expect_outputs(device, {}, {0, unwritten, 2, unwritten, 9}, [](Input /*in*/, Output out) {
    for (const int k : unroll(5)) {
      if (k == 1) continue;
      if (k == 3) break;
      out[k] = k;
    }
    for (const int k : unroll(0)) out[k] = 5;
    for (const int k : unroll(-2)) out[k] = 5;
    out[4] = 9;
  });
}

I32 first_above(Input in, int bound) {
  for (const Index i : range(in.size())) {
    if_ (in[i] > bound) return in[i];
  }
  return -1;
}

DEVICE_TEST(Call, GivesTheValueOfTheReturnTaken) {
  expect_in_every_form(device, six(), {4, 10, -1}, [](Input in, Output out) {
    out[0] = call([&] { return first_above(in, 3); });
    out[1] = call([&] { return first_above(in, 6); });
    out[2] = call([&] { return first_above(in, 10); });
  });
}

struct Found {
  Bool present;
  std::array<I32, 2> place_and_value;
};

Found find_negative(Input in) {
  for (const Index i : range(in.size())) {
    if_ (in[i] < 0) return {.present = true, .place_and_value = {cast<I32>(i), in[i]}};
  }
  return {};
}

DEVICE_TEST(Call, GivesAggregatesAndArrays) {
  expect_in_every_form(device, six(), {1, 1, -1, 0, 0, 0}, [](Input in, Output out) {
    for (const int k : {0, 3}) {
      const Found found = call([&] { return find_negative(in.subslice(k, 3)); });
      out[k] = cast<I32>(found.present);
      out[k + 1] = found.place_and_value[0];
      out[k + 2] = found.place_and_value[1];
    }
  });
}

DEVICE_TEST(Call, NestsAndItsResultIsAVariable) {
  expect_for_each_unit(
      device, [](int x) { return x < 5 ? 1 : (x < 15 ? 12 : x + 10); },
      [](I32 x) -> I32 {
        if_ (x < 5) return 1;
        I32 inner = call([&]() -> I32 {
          if_ (x < 15) return 2;
          return x;
        });
        inner += 10;
        return inner;
      });
}

DEVICE_TEST(Call, ReturnsANamedVariableAfterABranch) {
  expect_for_each_unit(
      device, [](int x) { return x % 2 == 0 ? x : 7; },
      [](I32 x) -> I32 {
        I32 result = 7;
        if_ (x % 2 == 0) result = x;
        return result;
      });
}

DEVICE_TEST(ShortCircuit, RightSideRunsOnlyIfNeeded) {
  expect_in_every_form(device, {0, 1}, {0, 0, 1, 1, 1, 1, 1, 0}, [](Input in, Output out) {
    for (int k = 0; k < 2; ++k) {
      I32 and_runs = 0;
      I32 or_runs = 0;
      out[2 * k] = cast<I32>(in[k] == 1 && ++and_runs > 0);
      out[(2 * k) + 1] = and_runs;
      out[4 + (2 * k)] = cast<I32>(in[k] == 1 || ++or_runs > 0);
      out[5 + (2 * k)] = or_runs;
    }
  });
}

DEVICE_TEST(ShortCircuit, ChainsNestsAndTakesHostValuesOnTheRight) {
  expect_for_each_unit(
      device, [](int x) { return (x > 3 && x < 20 && x != 7) || !(x % 5 != 0 || x == 0) ? 1 : 0; },
      [](I32 x) -> I32 {
        const Bool named = x > 3;
        const Bool result = (named && x < 20 && x != 7 && true) || !(x % 5 != 0 || x == 0 || false);
        return cast<I32>(result && named == (x > 3));
      });
}

DEVICE_TEST(ShortCircuit, IsTheResultOfACall) {
  expect_in_every_form(device, {0, 1}, {0, 1, 1, 1}, [](Input in, Output out) {
    for (int k = 0; k < 2; ++k) {
      out[k] = cast<I32>(call([&] { return in[k] == 1 && in[1] == 1; }));
      out[2 + k] = cast<I32>(call([&] { return in[k] == 1 || in[1] == 1; }));
    }
  });
}

DEVICE_TEST(ShortCircuit, JumpAfterItIsNotSkipped) {
  expect_in_every_form(device, {0, 5}, {1}, [](Input in, Output out) {
    out[0] = 0;
    for ([[maybe_unused]] const I32 k : range(in[1])) {
      out[0] += 1;
      [[maybe_unused]] const Bool skipped = in[0] == 1 && in[1] == 1;
      break;
    }
  });
}

DEVICE_TEST(EndlessLoops, WhoseExitsCannotBeTakenAreRefused) {
  const auto expect_endless = [&](const char* reason, const IntKernel& kernel) {
    expect_refused(device, ErrorKind::invalid_kernel, {"never ends", reason}, kernel);
  };
  expect_endless("condition is a constant", [](Input, Output out) {
    const Bool go = true;
    blame_next_line();
    while_ (go) out[0] = 1;
  });
  expect_endless("Index is unsigned", [](Input in, Output out) {
    const int first = 0;
    Index k = in.size();
    blame_next_line();
    while_ (k >= first) out[k--] = 1;
  });
  expect_endless("always false", [](Input in, Output out) {
    const Index first = 0;
    Index k = in.size();
    blame_next_line();
    for ([[maybe_unused]] const auto trip : forever()) {
      if_ (k < first) return;
      out[k--] = 1;
    }
  });
  expect_endless("U8 wraps to 0 above 255", [](Input, Output out) {
    U8 k = 0;
    blame_next_line();
    while_ (k <= 255) out[k++] = 1;
  });
}

DEVICE_TEST(EndlessLoops, WhoseExitsNeverChangeFailOnlyIfTheyRepeat) {
  const auto kernel = [](Input in, Output out) {
    const I32 n = in[0];
    const I32 k = 0;
    out[0] = 7;
    blame_next_line();
    while_ (k < n && k + 1 < 100) out[0] += 1;
  };
  expect_outputs(device, {.in = {0}}, {7}, kernel);
  expect_error_at_line(ErrorKind::check_failed, {"never ends", "++k"},
                       [&] { run(device, {.in = {3}}, 1, kernel); });
}

DEVICE_TEST(EndlessLoops, MayChangeTheirExitsIndirectly) {
  expect_in_every_form(device, {3}, {3, 3, 3, 3}, [](Input in, Output out) {
    const Bool always = in[0] > 0;
    I32 k = 0;
    for ([[maybe_unused]] const auto trip : forever()) {
      if_ (++k < 3) continue;
      if_ (always) break;
    }
    out[0] = k;
    k = 0;
    for ([[maybe_unused]] const auto trip : forever()) {
      Bool done = false;
      if_ (++k == 3) done = true;
      if_ (done) break;
    }
    out[1] = k;
    Vec<I32, 2> lanes = 0;
    I32& lane = lanes[1];
    while_ (call([&] { return lane < 3; })) lanes += 1;
    out[2] = lane;
    const auto counter = local<I32>(1);
    while_ (counter[0] < 3) counter[0] += 1;
    out[3] = counter[0];
  });
}

}  // namespace
}  // namespace cubist::test
