// Structs in buffers, shared memory and local arrays, in the host's layout or as arrays of members.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

enum class Kind : std::uint8_t { dust, star };

struct HostTag {
  Kind kind;
  bool is_alive;
  std::int16_t age;

  bool operator==(const HostTag&) const = default;
};
/// With padding after `flag` and at the end, and a vector that only its lanes align.
struct HostParticle {
  std::int8_t flag;
  float at[3];  // NOLINT(*-c-arrays): as ported code has them
  HostTag tag;
  std::array<float, 4> colour;
  std::array<std::array<std::int32_t, 2>, 2> cells;
  std::uint16_t last;

  bool operator==(const HostParticle&) const = default;
};

struct Tag {
  U8 kind;
  Bool is_alive;
  I16 age;
};
struct Particle {
  I8 flag;
  Vec<F32, 3> at;
  Tag tag;
  Vec<F32, 4> colour;
  std::array<std::array<I32, 2>, 2> cells;
  U16 last;
};

HostParticle particle(int k) {
  const auto x = static_cast<float>(k);
  return {static_cast<std::int8_t>(-k),
          {x, x + 0.25F, x + 0.5F},
          {k % 2 == 0 ? Kind::dust : Kind::star, k % 3 == 0, static_cast<std::int16_t>(-100 * k)},
          {-x, 2 * x, 3 * x, 4 * x},
          {{{k, 10 * k}, {100 * k, 1000 * k}}},
          static_cast<std::uint16_t>(60'000 + k)};
}

template <class Number>
std::vector<HostParticle> particles(int count, const Number& number) {
  std::vector<HostParticle> all;
  all.reserve(count);
  for (int k = 0; k < count; ++k) all.push_back(number(k));
  return all;
}

void reverse(Slice<const Particle> in, Slice<Particle> out) {
  out[absolute_pos()] = in[in.size() - 1 - absolute_pos()];
}

DEVICE_TEST(Structs, MoveWholeBetweenBothLayouts) {
  const int count = 37;
  const auto start = particles(count, particle);
  const auto reversed = particles(count, [&](int k) { return particle(count - 1 - k); });
  const auto whole = device.zeros<HostParticle>(count);
  const StructOfArrays<HostParticle> split(device, count);
  launch<reverse>(device, cover(count), device.upload(start), whole);
  EXPECT_EQ(whole.read(), reversed);
  launch<reverse>(device, cover(count), whole, split);
  EXPECT_EQ(split.read(), start);
  EXPECT_EQ(split.member(&HostParticle::last).read()[5], 60'005);
  split.write(reversed);
  launch<reverse>(device, cover(count), split, whole);
  EXPECT_EQ(whole.read(), start);
}

/// Two units share each struct, so a write of more than the member would be a race.
void update_members(Slice<Particle> all) {
  Particle& own = all[absolute_pos() / 2];
  if_ (absolute_pos() % 2 == 0) {
    own.at.y() += 1;
    own.tag.is_alive = !own.tag.is_alive;
  } else {
    own.colour[2] = own.at.x();
    own.tag.age -= 1;
    Particle copy = all[all.size()];
    own.cells[1][0] = copy.cells[1][0];
    copy.last = 0;
  }
}

DEVICE_TEST(Structs, AMemberIsTouchedAlone) {
  const int count = 20;
  std::vector<HostParticle> bytes(count);
  std::memset(static_cast<void*>(bytes.data()), 0x5a, count * sizeof(HostParticle));
  for (int k = 0; k < count; ++k) {
    const HostParticle made = particle(k);
    bytes[k].flag = made.flag;
    std::memcpy(&bytes[k].at, &made.at, offsetof(HostParticle, last) + 2 - 4);
  }
  const auto all = device.upload(bytes);
  launch<update_members>(device, cover(2 * count), all);
  const std::vector<HostParticle> found = all.read();
  EXPECT_EQ(found, particles(count, [](int k) {
              HostParticle changed = particle(k);
              changed.at[1] += 1;
              changed.tag.is_alive = !changed.tag.is_alive;
              changed.colour[2] = changed.at[0];
              changed.tag.age -= 1;
              changed.cells[1][0] = 0;
              return changed;
            }));
  EXPECT_EQ(reinterpret_cast<const unsigned char*>(&found[3])[1], 0x5a) << "the padding changed";
}

struct HostPair {
  std::int32_t first;
  std::int32_t second;

  bool operator==(const HostPair&) const = default;
};
struct Pair {
  I32 first;
  I32 second;
};

std::vector<HostPair> pairs(int count) {
  std::vector<HostPair> all;
  for (int k = 1; k <= count; ++k) all.push_back({k, -k});
  return all;
}

void stray(Slice<Pair> all, Slice<I32> out, U32 wraps) {
  const Slice<Pair> part = all.subslice(1, 2);
  out[0] = part[1].first;
  out[1] = part[2].first;
  out[2] = part[I32(-1)].second;
  out[3] = all[wraps].first;  // twice the index is 0 in 32 bits
  out[4] = cast<I32>(all.subslice(3, 9).size() + all.subslice(9, 1).size());
  part[2] = {7, 7};
  all[wraps].second = 7;
}

DEVICE_TEST(Structs, AreCheckedByTheirIndex) {
  const auto all = device.upload(pairs(4));
  const auto out = device.zeros<int>(5);
  launch<stray>(device, {}, all, out, 1U << 31U);
  EXPECT_EQ(out.read(), (Ints{3, 0, 0, 0, 1}));
  EXPECT_EQ(all.read(), pairs(4));
}

void through_arrays(Slice<Pair> all) {
  const Slice<Pair> staged = shared<Pair>(8);
  staged[unit_pos()] = all[unit_pos()];
  sync_cube();
  const Slice<Pair> stack = local<Pair>(4);
  stack[unit_pos() % 3] = staged[7 - unit_pos()];
  stack[3].second = 100;
  Pair sum;
  for (const Pair& each : stack) sum = {sum.first + each.first, sum.second + each.second};
  free_shared(staged);
  all[unit_pos()] = select(unit_pos() < 6, sum, Pair{0, 1});
}

DEVICE_TEST(Structs, InSharedAndLocalArrays) {
  const auto all = device.upload(pairs(8));
  launch<through_arrays>(device, {.cubes = 1, .units = 8}, all);
  EXPECT_EQ(all.read(), (std::vector<HostPair>{
                            {8, 92}, {7, 93}, {6, 94}, {5, 95}, {4, 96}, {3, 97}, {0, 1}, {0, 1}}));
}

DEVICE_TEST(Structs, AreShuffled) {
  if (!device.properties().target.supports.planes) GTEST_SKIP() << "no planes";
  const auto all = device.upload(pairs(4));
  launch<[](Slice<Pair> p) { p[unit_pos()] = plane_shuffle_xor(p[unit_pos()], 1); }>(
      device, {.cubes = 1, .units = 4}, all);
  EXPECT_EQ(all.read(), (std::vector<HostPair>{{2, -2}, {1, -1}, {4, -4}, {3, -3}}));
}

void transpose(Tensor<const Pair> in, Tensor<Pair> out) {
  const Index row = absolute_pos() / out.shape(-1), column = absolute_pos() % out.shape(-1);
  if_ (row < out.shape(0)) out[{row, column}] = in[{column, row}];
}

DEVICE_TEST(Structs, InTensors) {
  const auto out = device.zeros<HostPair>(6);
  launch<transpose>(device, cover(6), {device.upload(pairs(6)), {2, 3}}, {out, {3, 2}});
  EXPECT_EQ(out.read(),
            (std::vector<HostPair>{{1, -1}, {4, -4}, {2, -2}, {5, -5}, {3, -3}, {6, -6}}));
  expect_error(ErrorKind::invalid_argument, {"6"},
               [&] { launch<transpose>(device, cover(6), {out, {2, 4}}, {out, {3, 2}}); });
}

struct HostBin {
  std::uint32_t count;
  float total;
  std::int32_t label;
};
struct Bin {
  Atomic<U32> count;
  Atomic<F32> total;
  I32 label;
};

void fill_bins(Slice<Bin> bins) {
  Bin& bin = bins[absolute_pos() % 2];
  bin.count.fetch_add(1);
  bin.total.fetch_add(cast<F32>(bin.label));
}

DEVICE_TEST(Structs, MembersMayBeAtomics) {
  const auto bins = device.upload(std::vector<HostBin>{{0, 0, 2}, {5, 0.5, 3}});
  launch<fill_bins>(device, {.cubes = 4, .units = 50}, bins);
  const std::vector<HostBin> found = bins.read();
  EXPECT_EQ(found[0].count, 100);
  EXPECT_EQ(found[0].total, 200);
  EXPECT_EQ(found[1].count, 105);
  EXPECT_EQ(found[1].total, 300.5);
}

struct HostWide {
  float small;
  double large;
};
struct Wide {
  F32 small;
  F64 large;
};

DEVICE_TEST(Structs, WithMembersOf64Bits) {
  if (!device.properties().target.supports.float64) GTEST_SKIP() << "no F64";
  const auto all = device.upload(std::vector<HostWide>{{1, 1e100}, {2, 0.1}});
  launch<[](Slice<Wide> p) { p[unit_pos()].large *= cast<F64>(p[unit_pos()].small + 1); }>(
      device, {.cubes = 1, .units = 2}, all);
  EXPECT_EQ(all.read()[0].large, 2e100);
  EXPECT_EQ(all.read()[1].large, 0.1 * 3);
}

}  // namespace
}  // namespace cubist::test
