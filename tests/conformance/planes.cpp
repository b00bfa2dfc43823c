// Plane operations act on the units that took the same branches to reach them.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "support/every_device.hpp"
#include "support/exact.hpp"

namespace cubist::test {
namespace {

constexpr int columns = 19;

/// Odd, so that no product is 0.
int value_of(int unit) { return (unit * 37 % 41 * 2) - 39; }

void write_row(const Slice<I32>& row, const I32& x) {
  const U64 ballot = plane_ballot(x > 0);
  const I32 high_lanes = target().supports.int64 ? cast<I32>(ballot >> 32) : I32(0);
  int column = 0;
  for (const I32& result :
       {plane_sum(x), plane_product(x), plane_min(x), plane_max(x), plane_inclusive_sum(x),
        plane_exclusive_sum(x), plane_inclusive_product(x), plane_exclusive_product(x),
        cast<I32>(ballot), high_lanes, cast<I32>(plane_any(x > 35)), cast<I32>(plane_all(x > -35)),
        cast<I32>(plane_elect()), plane_broadcast(x, 2), plane_shuffle(x, x),
        plane_shuffle_xor(x, 3), plane_shuffle_up(x, 1), plane_shuffle_down(x, 2),
        plane_sum(I32(1))}) {
    row[column++] = result;
  }
}

/// `together` lists, in order, the units that are there with `unit`.
Ints expected_row(int unit, const Ints& together, int plane) {
  const int x = value_of(unit);
  const auto from_lane = [&](int lane, int otherwise) {
    const int source = unit - (unit % plane) + lane;
    return std::ranges::binary_search(together, source) ? value_of(source) : otherwise;
  };
  unsigned sum = 0;
  unsigned product = 1;
  unsigned sum_before = 0;
  unsigned product_before = 1;
  int least = x;
  int most = x;
  std::uint64_t ballot = 0;
  for (const int other : together) {
    if (other == unit) std::tie(sum_before, product_before) = std::pair(sum, product);
    sum += value_of(other);
    product *= value_of(other);
    least = std::min(least, value_of(other));
    most = std::max(most, value_of(other));
    if (value_of(other) > 0) ballot |= std::uint64_t{1} << (other % plane);
  }
  const int lane = unit % plane;
  const auto low = [](std::uint64_t bits) { return static_cast<int>(bits); };
  return {low(sum),
          low(product),
          least,
          most,
          low(sum_before + x),
          low(sum_before),
          low(product_before * x),
          low(product_before),
          low(ballot),
          low(ballot >> 32),
          most > 35,
          least > -35,
          together[0] == unit,
          from_lane(2, value_of(together[0])),
          from_lane(x, x),
          from_lane(lane ^ 3, x),
          from_lane(lane - 1, x),
          from_lane(lane + 2, x),
          low(together.size())};
}

/// For one place in a kernel: units with the same answer reach it together; none, not at all.
using Company = std::function<std::optional<int>(int key)>;
/// Runs every plane operation, for the place with this number.
using Visit = std::function<void(const I32& place)>;

int key_of(int unit) { return unit * unit % 31; }

void expect_companies(const Device& device, const std::vector<Company>& places,
                      const std::function<void(const I32& key, const Visit& visit)>& kernel) {
  for_each_plane_size(device, [&](const Device& sized, int plane) {
    // The second cube size leaves the last plane short.
    for (const int units : {2 * plane, plane + 3}) {
      SCOPED_TRACE(std::to_string(units) + " units; " + std::to_string(columns) +
                   " results in a row");
      Ints expected;
      for (const Company& company : places) {
        for (int unit = 0; unit < units; ++unit) {
          Ints together = tabulate(units, std::identity());
          std::erase_if(together, [&](int other) {
            return other / plane != unit / plane || company(key_of(other)) != company(key_of(unit));
          });
          const Ints row = company(key_of(unit)) ? expected_row(unit, together, plane)
                                                 : Ints(columns, unwritten);
          expected.insert(expected.end(), row.begin(), row.end());
        }
      }
      const Ints in =
          tabulate(2 * units, [](int k) { return k % 2 == 0 ? key_of(k / 2) : value_of(k / 2); });
      expect_outputs(sized, {.in = in, .grid = {.units = units}}, expected,
                     [&](Input in, Output out) {
                       kernel(in[2 * unit_pos()], [&](const I32& place) {
                         const Index row = (cast<Index>(place) * units) + unit_pos();
                         write_row(out.subslice(row * columns, columns), in[(2 * unit_pos()) + 1]);
                       });
                     });
    }
  });
}

Company all_with(const std::function<bool(int key)>& test) {
  return [test](int key) { return test(key) ? std::optional(0) : std::nullopt; };
}

DEVICE_TEST(Planes, AllUnitsTogether) {
  expect_companies(device, {[](int /*key*/) { return 0; }},
                   [](const I32& /*key*/, const Visit& visit) { visit(0); });
}

DEVICE_TEST(Planes, IdenticalArmsStayApartAndThenRejoin) {
  expect_companies(device, {[](int key) { return key % 2; }, [](int /*key*/) { return 0; }},
                   [](const I32& key, const Visit& visit) {
                     if_ (key % 2 == 0) {
                       visit(0);
                     } else {
                       visit(0);
                     }
                     visit(1);
                   });
}

DEVICE_TEST(Planes, AfterSomeUnitsHaveReturned) {
  expect_companies(device, {all_with([](int key) { return key >= 2 && key % 3 != 0; })},
                   [](const I32& key, const Visit& visit) {
                     if_ (key < 2) return;
                     if_ (key % 3 != 0) visit(0);
                   });
}

DEVICE_TEST(Planes, InALoopThatUnitsLeaveOneByOne) {
  std::vector<Company> places;
  for (int trip = 0; trip < 3; ++trip) {
    places.push_back(all_with([=](int key) { return trip < key % 4 && trip != key % 5; }));
  }
  places.emplace_back([](int /*key*/) { return 0; });
  expect_companies(device, places, [](const I32& key, const Visit& visit) {
    for (const I32 trip : range(key % 4)) {
      if_ (trip == key % 5) continue;
      visit(trip);
    }
    visit(3);
  });
}

DEVICE_TEST(Planes, InTheArmThatLeavesALoop) {
  expect_companies(device, {[](int key) { return key % 3; }},
                   [](const I32& key, const Visit& visit) {
                     for (const I32 trip : range(I32(5))) {
                       if_ (trip == key % 3) {
                         visit(0);
                         break;
                       }
                     }
                   });
}

DEVICE_TEST(Planes, RejoinAfterAHelperThatReturnsEarly) {
  const int plane = device.properties().target.plane_size;
  expect_outputs(device, {.grid = {.units = plane}}, Ints(plane, 2 + (3 * (plane - 1))),
                 [](Input /*in*/, Output out) {
                   out[unit_pos()] = plane_sum(call([]() -> I32 {
                     if_ (unit_pos() == 1) return 2;
                     return 3;
                   }));
                 });
}

DEVICE_TEST(Planes, EveryTypeAndVectors) {
  const int plane = device.properties().target.plane_size;
  const int units = plane + 3;
  constexpr int width = 2;
  constexpr int results = 7;
  for (const NumberType type : number_types()) {
    // Lane 0 has sums and products that every type holds; lane 1 has the type's ends.
    Exacts values;
    for (int unit = 0; unit < units; ++unit) {
      values.push_back(unit % plane < 3 ? 1 + (unit % plane) : 0);
      values.push_back(unit % 2 == 0 ? type.highest() : type.lowest());
    }
    const AnyBuffer out = prefilled(device, type, values.size() * results);
    run_on(device, {.grid = {.units = units}, .wide_index = type.needs_wide_index()},
           {upload(device, type, values), out}, width, [&](const NumberSlices& slices) {
             const Numbers both = cast(type.element, slices[0][unit_pos()]);
             const Numbers small(both.type(), both[0]);
             Index place = unit_pos() * results;
             for (const Numbers& result :
                  {plane_sum(small), plane_product(max(small, 1)), plane_exclusive_sum(small),
                   plane_min(both), plane_max(both), plane_broadcast(both, 1),
                   plane_shuffle_up(both, 1)}) {
               slices[1][place++] = cast(type.storage, result);
             }
           });
    Exacts expected;
    for (int unit = 0; unit < units; ++unit) {
      const int lane = unit % plane;
      const Exact before = lane < 3 ? lane * (lane + 1) / 2 : 6;
      const int previous = lane == 0 ? unit : unit - 1;
      expected.insert(expected.end(), {6, 6, 6, 6, before, before, unit < plane ? 0.0L : 1,
                                       type.lowest(), 3, type.highest(), 2, type.lowest(),
                                       values[2 * previous], values[(2 * previous) + 1]});
    }
    EXPECT_EQ(read(out), expected) << type.name();
  }
}

DEVICE_TEST(Planes, FloatsAreSummedAsATreeAndNanSpreads) {
  // (2^30 + 1) + (-2^30 + 1) is 0 in F32; from left to right it is 1, and by halves 2.
  expect_outputs(device, {.in = {1 << 30, 1, -(1 << 30), 1}, .grid = {.units = 4}}, Ints(4, 11),
                 [](Input in, Output out) {
                   const F32 x = cast<F32>(in[unit_pos()]);
                   const F32 one_nan = sqrt(x);
                   out[unit_pos()] = (100 * cast<I32>(plane_sum(x))) +
                                     (10 * cast<I32>(isnan(plane_min(one_nan)))) +
                                     cast<I32>(isnan(plane_max(one_nan)));
                 });
}

DEVICE_TEST(Planes, ShuffleAndVoteOnBools) {
  expect_outputs(device, {.grid = {.units = 4}}, {6, 7, 6, 6}, [](Input /*in*/, Output out) {
    const Vec<Bool, 2> votes(unit_pos() == 0, true);
    out[unit_pos()] = cast<I32>(plane_shuffle_xor(votes[0], 1)) +
                      (2 * cast<I32>(all(plane_any(votes)))) +
                      (4 * lane_sum(cast<I32>(plane_all(votes))));
  });
}

DEVICE_TEST(Planes, SyncPlaneOrdersMemoryAmongThoseWhoArrive) {
  for_each_plane_size(device, [](const Device& sized, int plane) {
    const Ints expected =
        tabulate(2 * plane, [](int unit) { return unit % 2 == 0 ? unit ^ 2 : unwritten; });
    expect_outputs(sized, {.grid = {.units = 2 * plane}}, expected, [&](Input /*in*/, Output out) {
      const Slice<I32> passed = shared<I32>(2 * plane);
      if_ (unit_pos() % 2 == 1) return;
      out[unit_pos()] = cast<I32>(unit_pos());
      sync_plane();
      passed[unit_pos()] = out[unit_pos() ^ 2];
      sync_plane();
      out[unit_pos() ^ 2] = passed[unit_pos() ^ 2];
    });
  });
}

void swap_in_one_plane(Slice<I32> out, Index chosen) {
  const Slice<I32> held = shared<I32>(2 * target().plane_size);
  held[unit_pos()] = cast<I32>(unit_pos_plane());
  sync_cube();
  if_ (plane_pos() != chosen) return;
  for (int k = 0; k < 3; ++k) {
    const I32 other = held[unit_pos() ^ 1];
    sync_plane();
    held[unit_pos()] = other + 10;
    sync_plane();
  }
  if_ (unit_pos_plane() < 2) out[unit_pos_plane()] = held[unit_pos()];
}

DEVICE_TEST(Planes, OneMayPassBarriersAfterTheOthersHaveEnded) {
  if (!device.properties().target.supports.planes) GTEST_SKIP() << "no plane operations";
  const int lanes = device.properties().target.plane_size;
  for (const int chosen : {0, 1}) {
    const Buffer<int> out = device.zeros<int>(2);
    launch<swap_in_one_plane>(device, {.units = 2 * lanes}, out, chosen);
    EXPECT_EQ(out.read(), (std::vector{31, 30}));
  }
}

}  // namespace
}  // namespace cubist::test
