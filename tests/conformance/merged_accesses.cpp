// The accesses whose checks a GPU's compiler merges or hoists keep their meaning at every edge.

#include <climits>
#include <cstdint>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

/// Starts on both sides of each end of `in`, and of the integers. They are also what is read.
const Ints& starts() {
  static const Ints all{-9, -4, -3, -1, 0, 1, 4, 10, 11, 12, 13, 14, INT_MAX - 2, INT_MIN};
  return all;
}

int wrapped(std::int64_t value) { return static_cast<int>(value); }
int element_at(std::int64_t index) {
  const int k = wrapped(index);
  return k >= 0 && k < std::ssize(starts()) ? starts()[k] : 0;
}

/// Each unit gives `body` its own start.
void expect_from_each(const Device& device, const std::function<int(std::int64_t)>& expected,
                      const std::function<I32(Input, const I32&)>& body,
                      Location where = Location::current()) {
  const int count = static_cast<int>(starts().size());
  expect_outputs(
      device, {.in = starts(), .grid = {.cubes = 1, .units = count}},
      tabulate(count, [&](int k) { return expected(starts()[k]); }),
      [&](Input in, Output out) { out[unit_pos()] = body(in, in[unit_pos()]); }, where);
}

int mixed(int sum, int next) { return wrapped((std::int64_t{3} * sum) + next); }

DEVICE_TEST(MergedAccesses, NeighboursAtTheEnds) {
  for (const int stride : {1, 4}) {
    expect_from_each(
        device,
        [&](std::int64_t start) {
          int sum = 0;
          for (const int k : {2, 0, 3, 1}) sum = mixed(sum, element_at((stride * start) + k));
          return sum;
        },
        [&](Input in, const I32& start) {
          I32 sum;
          for (const int k : {2, 0, 3, 1}) sum = (3 * sum) + in[(stride * start) + k];
          return sum;
        });
  }
}

DEVICE_TEST(MergedAccesses, LoopsThatLeaveTheBuffer) {
  for (const int stride : {1, 2, -1}) {
    expect_from_each(
        device,
        [&](std::int64_t start) {
          int sum = 0;
          for (int k = 0; k < 4; ++k) sum = mixed(sum, element_at(start + (stride * k)));
          return sum;
        },
        [&](Input in, const I32& start) {
          I32 sum;
          for (const I32 k : range(in[6])) sum = (3 * sum) + in[start + (stride * k)];
          return sum;
        });
  }
}

DEVICE_TEST(MergedAccesses, ClampsPastTheBuffer) {
  expect_from_each(
      device,
      [](std::int64_t limit) {
        int sum = 0;
        for (int k = 0; k < 4; ++k)
          sum = mixed(sum, element_at(std::min<std::int64_t>(std::max((7 * k) - 3, 0), limit)));
        return sum;
      },
      [](Input in, const I32& limit) {
        I32 sum;
        for (const I32 k : range(in[6])) sum = (3 * sum) + in[min(max((7 * k) - 3, 0), limit)];
        return sum;
      });
}

DEVICE_TEST(MergedAccesses, LoadsFollowTheStoresBeforeThem) {
  // More than are merged at once, so that stores sink past the start of the next loads.
  constexpr int count = 40;
  expect_outputs(device, {.in = {0}}, Ints(count, 2), [](Input in, Output out) {
    const I32 first = in[0];
    for (int k = 0; k < count; ++k) out[first + k] = 0;
    sync_storage();
    for (int k = 0; k < 2 * count; ++k) out[first + (k % count)] += 1;
  });
}

DEVICE_TEST(MergedAccesses, LargeLocalArraysStartAsZeros) {
  expect_in_every_form(device, {5, 40, 2, 100}, {0, 7, 0, 8, 9, 0, 0, 0, 7, 0, 8, 9, 0, 0},
                       [](Input in, Output out) {
                         for (const I32 round : range(in[2])) {
                           const auto stack = local<I32>(100);
                           out[7 * round] = stack[in[0] + (35 * round)];
                           stack[in[0]] = 7;
                           stack[in[1]] = 8;
                           stack[in[2]] = 9;
                           stack[in[3]] = 10;
                           int next = 1;
                           for (const int place : {5, 39, 40, 2, 41, 99})
                             out[(7 * round) + next++] = stack[in[0] + (place - 5)];
                         }
                       });
}

}  // namespace
}  // namespace cubist::test
