// A product of Index values that is divided, shifted right or cast has its true value, whichever
// width Index has.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <random>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

using Wide = std::uint64_t;
using Triple = std::array<std::uint32_t, 3>;

std::vector<Triple> operands() {
  std::vector<Triple> all{{99'999, 100'000, 100'000},
                          {3, 5, 2},
                          {0, 7, 1},
                          {~0U, ~0U, ~0U},
                          {~0U, ~0U, 1},
                          {1U << 16U, 1U << 16U, 3},
                          {0x8000'0080, 0x200'0000, 9},
                          {0x8000'0081, 0x200'0000, 9},
                          {(1U << 24U) + (1U << 16U) + 1, 1U << 20U, 5}};
  std::mt19937 random(1);
  const auto next = [&] { return static_cast<std::uint32_t>(random() >> (random() % 32)) | 1U; };
  while (all.size() < 64) all.push_back({next(), next(), next()});
  return all;
}

/// Both give the word to compare, from three operands.
void expect_true_value(const Device& device, const std::function<Wide(Wide, Wide, Wide)>& on_host,
                       const std::function<Index(Index, Index, Index)>& on_device,
                       Location where = Location::current()) {
  Trial trial{.grid = {.units = 64}};
  Ints expected;
  for (const auto [a, b, c] : operands()) {
    for (const std::uint32_t operand : {a, b, c}) trial.in.push_back(static_cast<int>(operand));
    expected.push_back(static_cast<int>(on_host(a, b, c)));
  }
  const auto kernel = [&](Input in, Output out) {
    const auto operand = [&](int k) -> Index { return cast<U32>(in[(3 * unit_pos()) + k]); };
    const Index a = operand(0);
    const Index b = operand(1);
    out[unit_pos()] = cast<I32>(on_device(a, b, operand(2)));
  };
  expect_outputs(device, trial, expected, kernel, where);
  trial.wide_index = true;
  if (device.properties().target.supports.int64)
    expect_outputs(device, trial, expected, kernel, where);
}

#define EXPECT_AS_IN_64_BITS(...)                                                        \
  {                                                                                      \
    const auto expression = [](auto a, auto b, [[maybe_unused]] auto c) -> decltype(a) { \
      using std::max, std::min;                                                          \
      return __VA_ARGS__;                                                                \
    };                                                                                   \
    expect_true_value(device, expression, expression);                                   \
  }

DEVICE_TEST(IndexProducts, ThatAreDividedAreTrue) {
  EXPECT_AS_IN_64_BITS(a * b / c);
  EXPECT_AS_IN_64_BITS(a * b % c);
  EXPECT_AS_IN_64_BITS(((a * b) + c - 1) / c >> 32);
  EXPECT_AS_IN_64_BITS((a * b * c / 1000) + (a * b / 4096) + (a * b % 64));
  EXPECT_AS_IN_64_BITS((a / (b * c)) + (a * a % (b * c) / 7));
  EXPECT_AS_IN_64_BITS((a * 2654435761U >> 16) + (a * b >> (c & 31)) + (a * b >> 63));
  EXPECT_AS_IN_64_BITS(((a << 20) / c) + ((a << (b & 31)) % c) + ((a << 35) / c));
  EXPECT_AS_IN_64_BITS((min(a * b, b * c) / 3) + (max(a * b, c) / 5));
  EXPECT_AS_IN_64_BITS((((a * b) ^ (c << 9)) / 3) + ((~(a * b) & -c) / 5) + ((a * b | c) / 7));
  EXPECT_AS_IN_64_BITS(((a - b) * c + (b * c)) / c);
  expect_true_value(
      device, [](Wide a, Wide b, Wide) { return a * b; },
      [](Index a, Index b, Index c) { return (a * b / (c - c)) + floor_mod(a * b, c - c); });
}

DEVICE_TEST(IndexProducts, ThatAreCastAreTrue) {
  expect_true_value(
      device,
      [](Wide a, Wide b, Wide c) { return std::bit_cast<std::uint32_t>(float((a * b) + c)); },
      [](Index a, Index b, Index c) { return bit_cast<U32>(cast<F32>((a * b) + c)); });
  expect_true_value(
      device, [](Wide a, Wide b, Wide) { return bfloat16(a * b).bits(); },
      [](Index a, Index b, Index) { return cast<U32>(bit_cast<U16>(cast<BF16>(a * b))); });
  expect_true_value(
      device, [](Wide a, Wide b, Wide) { return a * b != 0; },
      [](Index a, Index b, Index) { return cast<Index>(cast<Bool>(a * b)); });
  if (device.properties().target.supports.float64) {
    expect_true_value(
        device, [](Wide a, Wide b, Wide) { return std::bit_cast<Wide>(double(a * b)); },
        [](Index a, Index b, Index) -> Index {
          return bit_cast<Vec<U32, 2>>(cast<F64>(a * b))[0];
        });
  }
  expect_true_value(
      device, [](Wide a, Wide b, Wide) { return a * b >> 32U; },
      [](Index a, Index b, Index) { return cast<U32>(cast<U64>(a * b) >> 32); });
}

DEVICE_TEST(IndexProducts, StayTrueInVariablesLanesAndCalls) {
  expect_true_value(
      device, [](Wide a, Wide b, Wide c) { return (((a * b) * (c % 4)) + a) % c; },
      [](Index a, Index b, Index c) {
        Index total = a;
        for ([[maybe_unused]] const Index trip : range(c % 4)) total += a * b;
        total %= c;
        return total;
      });
  expect_true_value(
      device, [](Wide a, Wide b, Wide c) { return (a < b ? a * b : c * c) / 11; },
      [](Index a, Index b, Index c) {
        return call([&]() -> Index {
                 if_ (a < b) return a * b;
                 return select(a == b, c * c, c * c);
               }) /
               11;
      });
  expect_true_value(
      device, [](Wide a, Wide b, Wide c) { return (a * c / b) + (b * b / b); },
      [](Index a, Index b, Index c) {
        Vec<Index, 2> lanes = Vec<Index, 2>(a, 0) * c;
        lanes[1] = b * b;
        return lane_sum(lanes / b);
      });
  expect_true_value(
      device, [](Wide a, Wide b, Wide c) { return ((a * b) - b) / c; },
      [](Index a, Index b, Index c) {
        const I32 minus_one = cast<I32>(c != c) - 1;
        return ((a * b) + (cast<Index>(minus_one) * b)) / c;
      });
}

DEVICE_TEST(IndexProducts, StayTrueInArrays) {
  const auto quotient = [](Wide a, Wide b, Wide c) { return a * b / c; };
  expect_true_value(device, quotient, [](Index a, Index b, Index c) {
    const auto kept = local<Index>(3);
    kept.subslice(1, 2)[c % 2] = a * b;
    return (kept[1] + kept[2]) / c;
  });
  expect_true_value(device, quotient, [](Index a, Index b, Index c) {
    const auto kept = local<Vec<Index, 2>>(2);
    kept[a % 2][c % 2] = a * b;
    return lane_sum(kept[a % 2]) / c;
  });
  expect_true_value(device, quotient, [](Index a, Index b, Index c) {
    const auto kept = shared<Vec<Index, 2>>(64);
    kept[63 - unit_pos()][1] = a * b;
    sync_cube();
    return kept[63 - unit_pos()][1] / c;
  });
}

DEVICE_TEST(IndexProducts, StayTrueWhenSaturatedOrCompared) {
  expect_true_value(
      device, [](Wide a, Wide b, Wide c) { return ((a * b) - std::min(a * b, c * c)) / 7; },
      [](Index a, Index b, Index c) { return sub_sat(a * b, c * c) / 7; });
  expect_true_value(
      device, [](Wide a, Wide b, Wide c) { return ((a * b) + std::min(~(a * b), c * c)) / 7; },
      [](Index a, Index b, Index c) { return add_sat(a * b, c * c) / 7; });
  const auto compared = [](auto a, auto b, auto c) {
    const auto p = a * b;
    const auto q = b * c;
    auto sum = p / c;
    for (const auto& holds : {p > 2'000'000'000, p <= q, q < p, p >= c, p == 0, p != q}) {
      if constexpr (DeviceValue<decltype(a)>) {
        sum = (2 * sum) + cast<Index>(holds);
      } else {
        sum = (2 * sum) + holds;
      }
    }
    return sum;
  };
  expect_true_value(device, compared, compared);
}

DEVICE_TEST(IndexProducts, StayTrueAsBoundsOfARange) {
  expect_true_value(
      device, [](Wide a, Wide b, Wide c) { return (a * b / c) + (((a * b) + 1) / c); },
      [](Index a, Index b, Index c) {
        Index sum = 0;
        for (const Index k : range(a * b, (a * b) + 2)) sum += k / c;
        return sum;
      });
  expect_true_value(
      device,
      [](Wide a, Wide b, Wide) {
        const Wide step = (a * b / 3) + 1;
        return a * b > 0 ? ((a * b) - 1) / step * step / 5 : 0;
      },
      [](Index a, Index b, Index) {
        Index last = 0;
        for (const Index k : range(0, a * b, (a * b / 3) + 1)) last = k / 5;
        return last;
      });
}

DEVICE_TEST(IndexProducts, StayTrueAcrossAPlane) {
  // The low words of the two products carry when added, and are in the opposite order.
  const auto kernel = [](Input in, Output out) {
    const Index n = cast<U32>(in[0]);
    const Index own = (3000 + (unit_pos() * 1000)) * n;
    int next = 0;
    for (const Index& value : {plane_sum(own), plane_inclusive_sum(own), plane_exclusive_sum(own),
                               plane_min(own), plane_max(own), plane_shuffle_xor(own, 1),
                               plane_broadcast(own, 1), assume_uniform(n * 5000)}) {
      out[(2 * next++) + unit_pos()] = cast<I32>(value / n);
    }
  };
  expect_outputs(
      device, {.in = {4'000'000}, .grid = {.units = 2}},
      {7000, 7000, 3000, 7000, 0, 3000, 3000, 3000, 4000, 4000, 4000, 3000, 4000, 4000, 5000, 5000},
      kernel);
  expect_outputs(device, {.in = {100'000}, .grid = {.units = 3}},
                 {300'000, unwritten, 300'000, 1, unwritten, 300'000, 0, unwritten, 1},
                 [](Input in, Output out) {
                   if_ (unit_pos() == 1) return;
                   const Index n = cast<U32>(in[0]);
                   const Index own = (unit_pos() + 1) * n;
                   out[unit_pos()] = cast<I32>(plane_product(own) / n);
                   out[3 + unit_pos()] = cast<I32>(plane_inclusive_product(own) / n);
                   out[6 + unit_pos()] = cast<I32>(plane_exclusive_product(own) / n);
                 });
}

void divide_square(Slice<U32> out, Index n, Divisor by, std::vector<Divisor> shape) {
  out[0] = cast<U32>(n * n / by);
  out[1] = cast<U32>(n * n % by);
  out[2] = cast<U32>(unflatten(n * n, shape)[0]);
  out[3] = cast<U32>(unflatten(n * n, {n, by.value()})[1]);
}

DEVICE_TEST(IndexProducts, AreTrueOverADivisor) {
  const Buffer<unsigned> out = device.zeros<unsigned>(4);
  for (const Wide n : {1000, 100'000}) {
    launch<divide_square>(device, {}, out, n, 77, divisors({n, 77}));
    EXPECT_THAT(out.read(), testing::ElementsAre(n * n / 77, n * n % 77, n * n / 77, n * n % 77));
  }
}

void bounded_products(Slice<const F32> in, Slice<F32> out) {
  const auto tile = shared<F32>(256);
  tile[((unit_pos() * 3) + 1) / 7 * 2 % 200 * 5 / 4] = in[absolute_pos()];
  sync_cube();
  out[absolute_pos()] = tile[unit_pos()] + cast<F32>((cube_pos() * cube_dim()) + unit_pos());
}

TEST(IndexProducts, CostNothingWhereRangesShowThatTheyFit) {
  const std::string wgsl =
      compile<bounded_products>(target_named("browser"), {.units = 256, .flat_grid = true},
                                placeholder<float>(), placeholder<float>())
          .text;
  EXPECT_THAT(wgsl, testing::Not(testing::AnyOf(testing::HasSubstr("loop"),
                                                testing::HasSubstr("countLeadingZeros"))));
}

}  // namespace
}  // namespace cubist::test
