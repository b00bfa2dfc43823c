// Device values copy, alias and are assigned as C++ values are.

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>
#include <vector>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

DEVICE_TEST(Variables, AutoCopiesAnElement) {
  expect_in_every_form(device, {3}, {50, 4}, [](Input in, Output out) {
    out[0] = in[0];
    auto copy = out[0];
    out[0] = 50;
    copy += 1;
    out[1] = copy;
  });
}

DEVICE_TEST(Variables, ReferenceAliasesAnElement) {
  expect_in_every_form(device, {7}, {8, 8}, [](Input in, Output out) {
    auto& first = out[0];
    auto&& second = out[0];
    first = in[0];
    second += 1;
    out[1] = first;
  });
}

DEVICE_TEST(Variables, ReferenceKeepsTheIndexItWasMadeWith) {
  expect_in_every_form(device, {0, 1}, {5, unwritten}, [](Input in, Output out) {
    I32 i = in[0];
    I32& element = out[i];
    i = in[1];
    element = 5;
  });
}

DEVICE_TEST(Variables, CopiesAreIndependent) {
  expect_in_every_form(device, {3}, {3, 9, 10}, [](Input in, Output out) {
    const I32 x = in[0];
    I32 y = x;
    y = 9;
    I32 z = y;
    z += 1;
    out[0] = x;
    out[1] = y;
    out[2] = z;
  });
}

DEVICE_TEST(Variables, IncrementsAndCompoundAssignments) {
  expect_in_every_form(device, {5}, {5, 7, 7, 5, 27}, [](Input in, Output out) {
    I32 x = in[0];
    out[0] = x++;
    out[1] = ++x;
    out[2] = x--;
    out[3] = --x;
    ((((x *= 9) -= 2) /= 2) %= 12) <<= 3;  // 72
    (((x >>= 1) |= 3) &= 30) ^= 29;
    out[4] = +x;
  });
}

DEVICE_TEST(Variables, StandardAlgorithmsWorkOnThem) {
  expect_in_every_form(device, {1, 2, 3}, {2, 3, 1}, [](Input in, Output out) {
    std::vector<I32> values;
    for (int k = 0; k < 3; ++k) values.push_back(in[k]);
    if_ (in[0] == 1) std::reverse(values.begin(), values.end());
    if_ (in[0] == 2) std::fill(values.begin(), values.end(), 0);
    for (int k = 0; k < 3; ++k) out[k] = values[k];
    std::swap(out[0], out[1]);
  });
}

struct Pair {
  I32 left;
  std::array<I32, 2> right;
};

DEVICE_TEST(Variables, AggregatesAreAssignedUnderDeviceControl) {
  expect_in_every_form(device, {1, 2, 3}, {3, 9, 2}, [](Input in, Output out) {
    Pair pair{.left = in[0], .right = {in[1], in[2]}};
    Pair other = pair;
    other.left = 9;
    if_ (in[0] == 1) pair = other;
    if_ (in[0] == 2) pair = {};
    if_ (in[1] == 2) {
      std::tie(pair.left, pair.right[0], pair.right[1]) =
          std::tuple(pair.right[1], pair.left, pair.right[0]);
    }
    out[0] = pair.left;
    out[1] = pair.right[0];
    out[2] = pair.right[1];
  });
}

DEVICE_TEST(Variables, DefaultConstructedAreZero) {
  expect_outputs(device, {}, Ints(6, 0), [](Input /*in*/, Output out) {
    out[0] = cast<I32>(Bool());
    out[1] = cast<I32>(U64());
    out[2] = cast<I32>(Index());
    out[3] = bit_cast<I32>(F32());
    out[4] = cast<I32>(bit_cast<U8>(E4M3()));
    out[5] = Vec<I32, 4>()[3];
  });
}

DEVICE_TEST(Variables, PositionsMayBeAssigned) {
  expect_outputs(device, {.grid = {.units = 3}}, {10, 11, 12}, [](Input /*in*/, Output out) {
    Index i = unit_pos();
    i += 10;
    out[unit_pos()] = cast<I32>(i);
  });
}

DEVICE_TEST(Variables, ValueMadeOnTheHostIsAConstant) {
  const I32 outside = 41;
  const Index place = 1;
  expect_outputs(device, {}, {unwritten, 42},
                 [&](Input /*in*/, Output out) { out[place] = outside + 1; });
}

}  // namespace
}  // namespace cubist::test
