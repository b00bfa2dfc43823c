// Host variables that change under device control are refused, however rarely they would show.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

Device cpu() { return Device::open("cpu"); }

void expect_drift(const IntKernel& kernel, Location where = Location::current()) {
  expect_refused(cpu(), ErrorKind::invalid_kernel, {"from trip to trip", "I32"}, kernel, where);
}

void expect_path_dependence(const IntKernel& kernel, Location where = Location::current()) {
  expect_refused(cpu(), ErrorKind::invalid_kernel, {"depends on the path"}, kernel, where);
}

void pad(I32& value, int operations) {
  for (int k = 0; k < operations; ++k) value = (value * 3) + k;
}

template <class Counter>
void expect_cap_refused(Counter cap, int body) {
  expect_drift([&](Input in, Output out) {
    Counter steps = 0;
    I32 x = in[0];
    blame_next_line();
    while_ (x != 0) {
      pad(x, body);
      steps += 1;
      if (steps == cap) break;
    }
    out[0] = x;
  });
}

TEST(Counters, OfAnyTypeAndThresholdInAnyBody) {
  expect_cap_refused<int>(1000, 1);
  expect_cap_refused<int>(70, 3000);
  expect_cap_refused<std::uint8_t>(200, 1);
  expect_cap_refused<std::size_t>(std::size_t{1} << 40U, 1);
  expect_cap_refused<float>(1e6F, 1);
  expect_cap_refused<double>(1e9, 1);
}

TEST(Counters, ThatDoNotRunInOneDirection) {
  expect_drift([](Input in, Output out) {
    std::uint32_t seed = 1;
    blame_next_line();
    for (const Index k : range(in.size())) {
      seed = (seed * 1664525) + 1013904223;
      if (seed < 1000) out[k] = 1;
    }
  });
}

TEST(Counters, OfRowsAndColumns) {
  expect_drift([](Input in, Output out) {
    int row = 0;
    int column = 0;
    blame_next_line();
    for (const Index k : range(in.size())) {
      column = (column + 1) % 10;
      row += column == 0 ? 1 : 0;
      if (row < 500) out[k] = 1;
    }
  });
}

TEST(Counters, OfAStreak) {
  expect_drift([](Input in, Output out) {
    int streak = 0;
    blame_next_line();
    for (const Index k : range(in.size())) {
      if_ (in[k] > 0) {
        ++streak;
      } else {
        streak = 0;
      }
      if (streak == 5000) out[0] = 1;
    }
  });
}

TEST(Counters, ThatOneBranchRaisesAndAnotherLowers) {
  expect_drift([](Input in, Output out) {
    int depth = 0;
    blame_next_line();
    for (const Index k : range(in.size())) {
      if_ (in[k] == 1) ++depth;
      if_ (in[k] == 2) --depth;
      if (depth == 5000) out[0] = 1;
    }
  });
}

TEST(Counters, OfEdges) {
  expect_drift([](Input in, Output out) {
    int edges = 0;
    bool was_set = false;
    blame_next_line();
    for (const Index k : range(in.size())) {
      if_ (in[k] > 0) {
        edges += was_set ? 0 : 1;
        was_set = true;
      } else {
        was_set = false;
      }
      if (edges == 5000) out[0] = 1;
    }
  });
}

/// An else-if chain.
template <class Arm>
void choose(const I32& which, int arms, const Arm& arm, int first = 0) {
  if (first + 1 == arms) return arm(first);
  if_ (which == first) {
    arm(first);
  } else {
    choose(which, arms, arm, first + 1);
  }
}

TEST(Counters, InOneArmOfAChainInAnInnerLoopAfterManyOthers) {
  expect_drift([](Input in, Output out) {
    for (int earlier = 0; earlier < 40; ++earlier) {
      for (const Index k : range(in.size())) pad(out[k], 200);
    }
    for (const Index row : range(in.size())) {
      int hits = 0;
      blame_next_line();
      for (const Index k : range(in.size())) {
        choose(in[k], 20, [&](int arm) { hits += arm == 13 ? 1 : 0; });
        if (hits == 5000) out[row] = 1;
      }
    }
  });
}

int static_trips = 0;

void count_in_a_static(Slice<I32> out) {
  for (const Index k : range(out.size())) {
    if (++static_trips % 20'000 == 0) out[k] = 1;
  }
}

TEST(Counters, InStaticStorage) {
  expect_error(ErrorKind::invalid_kernel, {"paths.cpp"},
               [] { launch<count_in_a_static>(cpu(), {}, cpu().zeros<int>(1)); });
}

TEST(Counters, AreNotSeenInTemporariesOrOnTheHeap) {
  expect_outputs(cpu(), {.in = {1, 2, 3}}, {6 * 90}, [](Input in, Output out) {
    I32 sum = 0;
    for (const Index k : range(in.size())) {
      std::vector<std::vector<I32>> rows;
      int terms = 0;
      for (int row = 0; row < 90; ++row) rows.emplace_back(1, in[k]);
      for (const std::vector<I32>& row : rows) sum += row[terms++ % row.size()];
      choose(in[k], 24, [&](int arm) { comment("arm " + std::to_string(arm * 1000)); });
    }
    out[0] = sum;
  });
}

TEST(Loops, WithoutARecordedExit) {
  const Phrases phrases{"never ends", "device values"};
  expect_refused(cpu(), ErrorKind::invalid_kernel, phrases, [](Input in, Output out) {
    blame_next_line();
    for ([[maybe_unused]] const auto trip : forever()) {
      for (const Index k : range(in.size())) {
        if_ (in[k] == 0) break;
      }
      if_ (in[0] == 0) continue;
      out[0] += 1;
    }
  });
}

TEST(Loops, LeftFromAnInnerOneHaveAnExit) {
  expect_outputs(cpu(), {.in = {0, 0, 5}}, {2}, [](Input in, Output out) {
    out[0] = call([&] {
      for ([[maybe_unused]] const auto trip : forever()) {
        for (const I32 k : range(I32(3))) {
          if_ (in[k] == 5) return I32(k);
        }
      }
      return I32(-1);
    });
  });
}

void flag_between_chains(Input in, Output out, int arms, int setter, int reader, int body) {
  bool is_special = false;
  choose(in[0], arms, [&](int arm) { is_special = arm == setter; });
  pad(out[1], body);
  choose(in[1], arms, [&](int arm) {
    blame_next_line();
    out[0] = is_special && arm == reader ? 1 : 2;
  });
}

TEST(Flags, BetweenAnyTwoArmsOfTwoChains) {
  for (int setter = 0; setter < 8; ++setter) {
    for (int reader = 0; reader < 8; ++reader) {
      expect_path_dependence(
          [&](Input in, Output out) { flag_between_chains(in, out, 8, setter, reader, 0); });
    }
  }
  expect_path_dependence([](Input in, Output out) { flag_between_chains(in, out, 30, 28, 27, 0); });
  expect_path_dependence(
      [](Input in, Output out) { flag_between_chains(in, out, 10, 8, 7, 5000); });
}

TEST(Flags, BetweenChainsInsideALoop) {
  expect_path_dependence([](Input in, Output out) {
    for ([[maybe_unused]] const Index k : range(in.size())) {
      flag_between_chains(in, out, 24, 20, 17, 300);
    }
  });
}

TEST(Flags, FromOneTripToTheNext) {
  expect_path_dependence([](Input in, Output out) {
    int previous = 0;
    for (const Index k : range(in.size())) {
      pad(out[1], 2000);
      choose(in[k], 16, [&](int arm) {
        blame_next_line();
        out[0] = previous == 13 && arm == 6 ? 1 : 2;
        previous = arm;
      });
    }
  });
}

TEST(Flags, SetBeforeABreak) {
  expect_path_dependence([](Input in, Output out) {
    int found = -1;
    for (const int k : unroll(40)) {
      if_ (in[k] == 0) {
        found = k;
        break;
      }
    }
    choose(in[0], 8, [&](int arm) {
      blame_next_line();
      out[0] = found == 31 && arm == 5 ? 1 : 2;
    });
  });
}

TEST(Flags, ThatCountTheBranchesTaken) {
  expect_path_dependence([](Input in, Output out) {
    int positives = 0;
    for (int k = 0; k < 64; ++k) {
      if_ (in[k] > 0) ++positives;
    }
    blame_next_line();
    out[0] = positives == 59 ? 1 : 2;
  });
}

}  // namespace
}  // namespace cubist::test
