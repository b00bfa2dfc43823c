// Just below each limit a kernel works; past it there is an error. Each case runs in a process of
// its own with capped memory and time, so that a missing limit fails instead of hanging.

#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>

#include <gtest/gtest-spi.h>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr rlim_t most_bytes = RLIM_INFINITY;  // a sanitizer reserves terabytes
constexpr rlim_t most_seconds = 600;
#else
constexpr rlim_t most_bytes = rlim_t{3} << 30U;
constexpr rlim_t most_seconds = 60;
#endif

[[noreturn]] void run_capped(const std::function<void()>& body) {
  for (const auto& [resource, most] :
       {std::pair{RLIMIT_DATA, most_bytes}, {RLIMIT_CPU, most_seconds}}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = std::min(limit.rlim_cur, most);
    setrlimit(resource, &limit);
  }
  testing::TestPartResultArray failures;
  {
    const testing::ScopedFakeTestPartResultReporter collector(&failures);
    body();
  }
  for (int k = 0; k < failures.size(); ++k)
    std::fputs(failures.GetTestPartResult(k).message(), stderr);
  std::_Exit(failures.size() == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

void under_caps(const std::function<void()>& body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(run_capped(body), testing::ExitedWithCode(EXIT_SUCCESS), "");
}

void expect_past_limit(const Device& device, const Phrases& phrases, const IntKernel& kernel) {
  const std::string message =
      expect_error(ErrorKind::limit_exceeded, phrases, [&] { run(device, {}, 1, kernel); });
  EXPECT_THAT(message, testing::StartsWith("limits.cpp:"));
  expect_outputs(device, {}, {1}, [](Input /*in*/, Output out) { out[0] = 1; });
}

/// Two operations a step: a sum and an assignment. They fold, so LLVM's share of the time is small.
IntKernel counting_to(int steps) {
  return [steps](Input /*in*/, Output out) {
    I32 count = 0;
    for (int k = 0; k < steps; ++k) count += 1;
    out[0] = count;
  };
}

DEVICE_TEST(Limits, Operations) {
  under_caps([&] {
    expect_outputs(device, {}, {499'990}, counting_to(499'990));
    expect_past_limit(device, {"1,000,000 operations", "range"}, counting_to(500'000));
  });
}

TEST(Limits, AnEndlessLoopInsideADestructor) {
  struct Spins {
    I32& count;
    ~Spins() {
      for (;;) count += 1;
    }
  };
  under_caps([&] {
    expect_past_limit(Device::open("cpu"), {"1,000,000 operations"},
                      [](Input /*in*/, Output out) { const Spins spins{out[0]}; });
    EXPECT_EQ(std::current_exception(), nullptr);
  });
}

enum class Exit : std::uint8_t { in_first_arm, in_second_arm, nested };

IntKernel with_exits(int count, Exit exit) {
  return [=](Input in, Output out) {
    const I32 last = in[0];
    for (int k = 0; k < count; ++k) {
      if (exit == Exit::in_first_arm) {
        if_ (last == k) return;
      } else if_ (last != k) {
        if (exit == Exit::nested) {
          if_ (last < 0) return;
        }
      } else if (exit == Exit::in_second_arm) {
        return;
      }
      out[0] = k;
    }
  };
}

DEVICE_TEST(Limits, Exits) {
  if (is_software_driver(device)) GTEST_SKIP() << "its compiler takes minutes over 2,048 exits";
  under_caps([&] {
    expect_outputs(device, {.in = {2040}}, {2039}, with_exits(2048, Exit::in_first_arm));
    expect_past_limit(device, {"2,048"}, with_exits(2049, Exit::in_first_arm));
  });
}

DEVICE_TEST(Limits, ExitsCountInAnyArm) {
  under_caps([&] {
    expect_past_limit(device, {"2,048"}, with_exits(2049, Exit::in_second_arm));
    expect_past_limit(device, {"2,048"}, with_exits(2049, Exit::nested));
  });
}

void nest(int depth, Input in, Output out) {
  if (depth == 0) {
    out[0] = 1;
  } else if (depth % 4 == 0) {
    for ([[maybe_unused]] const I32 k : range(in[0])) nest(depth - 1, in, out);
  } else {
    if_ (in[0] < depth + 1) nest(depth - 1, in, out);
  }
}

DEVICE_TEST(Limits, Nesting) {
  under_caps([&] {
    expect_outputs(device, {.in = {1}}, {1}, [](Input in, Output out) { nest(32, in, out); });
    expect_past_limit(device, {"32 deep"}, [](Input in, Output out) { nest(33, in, out); });
  });
}

DEVICE_TEST(Limits, LoopsNestedToTheLimit) {
  under_caps([&] {
    const std::function<void(int, Input, Output)> loops = [&](int depth, Input in, Output out) {
      for ([[maybe_unused]] const I32 k : range(in[0])) {
        if (depth > 1) loops(depth - 1, in, out);
        out[0] += 1;
      }
    };
    expect_outputs(device, {.in = {1}}, {unwritten + 32},
                   [&](Input in, Output out) { loops(32, in, out); });
  });
}

/// Hides from the C++ compiler that a loop or a recursion is endless.
bool always() {
  static volatile bool truth = true;
  return truth;
}

DEVICE_TEST(Limits, EndlessNativeLoop) {
  under_caps([&] {
    expect_past_limit(device, {"1,000,000 operations"}, [](Input /*in*/, Output out) {
      while (always()) out[0] += 1;
    });
    expect_past_limit(device, {"1,000,000 operations"}, [](Input /*in*/, Output /*out*/) {
      while (always()) const I32 only_a_constant = 1;
    });
  });
}

DEVICE_TEST(Limits, EndlessNativeLoopLeftByADeviceBranch) {
  under_caps([&] {
    expect_past_limit(device, {"2,048", "forever"}, [](Input /*in*/, Output out) {
      while (always()) {
        if_ (out[0] > 9) break;
        out[0] += 1;
      }
    });
  });
}

I32 endless_sum(const I32& n) { return always() ? n + endless_sum(n - 1) : n; }

I32 fibonacci(const I32& n) {
  I32 result = n;
  if_ (n > 1) result = fibonacci(n - 1) + fibonacci(n - 2);
  return result;
}

void endless_calls() {
  if (always()) call(endless_calls);
}

DEVICE_TEST(Limits, EndlessRecursion) {
  under_caps([&] {
    expect_past_limit(device, {"recursion"},
                      [](Input in, Output out) { out[0] = endless_sum(in[0]); });
    expect_past_limit(device, {"recursion"},
                      [](Input in, Output out) { out[0] = fibonacci(in[0]); });
    expect_past_limit(device, {"recursion"}, [](Input /*in*/, Output /*out*/) { endless_calls(); });
  });
}

DEVICE_TEST(Limits, BranchesInARowCostNoMoreRuns) {
  const auto runs_for = [&](int chains) {
    int runs = 0;
    run(device, {}, 1, [&](Input /*in*/, Output out) {
      ++runs;
      I32 x = 0;
      for (int k = 0; k < chains; ++k) {
        if_ (x == 1) {
          x += 1;
        } else if_ (x == 2) {
          x += 2;
        } else if_ (x == 3) {
          x += 3;
        }
      }
      out[0] = x;
    });
    return runs;
  };
  EXPECT_LE(runs_for(2000), runs_for(200));
}

}  // namespace
}  // namespace cubist::test
