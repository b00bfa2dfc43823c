// Inputs that other kernel compilers have got wrong.

#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "support/every_device.hpp"
#include "support/exact.hpp"

namespace cubist::test {
namespace {

DEVICE_TEST(KnownFaults, BranchWithConstantArms) {
  expect_in_every_form(device, {0, 1}, {0, 1, 1, 0}, [](Input in, Output out) {
    for (int k = 0; k < 2; ++k) {
      I32 y = 0;
      Bool flag = true;
      if_ (in[k] != 0) {
        y = 1;
        flag = false;
      }
      out[k] = y;
      out[k + 2] = cast<I32>(flag);
    }
  });
}

DEVICE_TEST(KnownFaults, GuardedLoad) {
  const auto starts_a_run = [](Input in, Output out) {
    const Index i = unit_pos();
    out[i] = cast<I32>(i == 0 || in[i - 1] != in[i]);
  };
  // A load at -1 would be reported, or would fault.
  const Device reporting = Device::open(device.properties().name, {.checks = Checks::report});
  const Grid grid{.units = 4};
  expect_outputs(reporting, {.in = {0, 0, 5, 5}, .grid = grid}, {1, 0, 1, 0}, starts_a_run);
  expect_outputs(device, {.in = {0, 0, 5, 5}, .grid = grid, .unchecked = true}, {1, 0, 1, 0},
                 starts_a_run);
}

DEVICE_TEST(KnownFaults, ByValueParameter) {
  expect_in_every_form(device, {5}, {6, 5, 6, 5}, [](Input in, Output out) {
    const auto increment = [](I32 x) { return ++x; };
    I32 own = in[0];
    out[0] = increment(own);
    out[1] = own;
    out[3] = in[0];
    out[2] = increment(out[3]);
  });
}

DEVICE_TEST(KnownFaults, ReturnFromAHelper) {
  expect_in_every_form(device, {1}, {unwritten, 2}, [](Input in, Output out) {
    call([&] {
      if_ (in[0] == 1) return;
      out[0] = 1;
    });
    out[1] = 2;
  });
}

DEVICE_TEST(KnownFaults, FoldingVectors) {
  const Ints expected{0, 0, 0, 0, 0, 1, 1, 1, 3, -4, 0, 0, 0, 1, 0, 0, 1, 1};
  expect_in_every_form(device, {3, -4}, expected, [](Input in, Output out) {
    using Two = Vec<I32, 2>;
    const Two v(in[0], in[1]);
    const Two& same = v;
    const Vec<Bool, 2> b = v < 0;
    const Vec<Bool, 2>& same_b = b;
    int place = 0;
    for (const Two& result :
         {v - same, v ^ same, cast<I32>(b && true), cast<I32>(b || true), select(true, v, 0), v * 0,
          cast<I32>(select(true, b, !b)), cast<I32>(b ^ same_b), cast<I32>(v == same)}) {
      out[place++] = result[0];
      out[place++] = result[1];
    }
  });
}

DEVICE_TEST(KnownFaults, VariableDeclaredInALoop) {
  expect_in_every_form(device, {4}, {4}, [](Input in, Output out) {
    I32 sum = 0;
    for ([[maybe_unused]] const I32 k : range(in[0])) {
      I32 t;
      t += 1;
      sum += t;
    }
    out[0] = sum;
  });
}

DEVICE_TEST(KnownFaults, NestedCounters) {
  expect_in_every_form(device, {-1, 2}, {9}, [](Input in, Output out) {
    I32 count = 0;
    for ([[maybe_unused]] const I32 y : range(in[0], in[1])) {
      for ([[maybe_unused]] const I32 x : range(in[0], in[1])) ++count;
    }
    out[0] = count;
  });
}

DEVICE_TEST(KnownFaults, LocalArrayCarriedRoundALoop) {
  expect_in_every_form(device, {3}, {6, 10, 15, 21}, [](Input in, Output out) {
    const Slice<F32> sums = local<F32>(4);
    for (const I32 trip : range(in[0])) {
      sums[0] += cast<F32>(trip + 1);
      for (int k = 1; k < 4; ++k) sums[k] += sums[k - 1];
    }
    for (int k = 0; k < 4; ++k) out[k] = cast<I32>(sums[k]);
  });
}

DEVICE_TEST(KnownFaults, SpecialConstants) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  expect_in_every_form(device, {bits(-infinity)}, {bits(-infinity), 1, 1, 1},
                       [&](Input in, Output out) {
                         out.as<F32>()[0] = -infinity;
                         out[1] = cast<I32>(bit_cast<F32>(0xFF80'0000) == real(in[0]));
                         out[2] = cast<I32>(cast<F16>(real(in[0])) == -infinity);
                         out[3] = cast<I32>(isnan(F64(std::numeric_limits<double>::quiet_NaN())));
                       });
}

DEVICE_TEST(KnownFaults, BoolToInteger) {
  expect_in_every_form(device, {1, 0, 3}, {1, 0, 1}, [](Input in, Output out) {
    for (int k = 0; k < 3; ++k) out[k] = cast<I32>(in[k] > 0);
  });
}

DEVICE_TEST(KnownFaults, NarrowTemporaries) {
  expect_in_every_form(device, {65535, 127}, {1, -64}, [](Input in, Output out) {
    out[0] = cast<I32>((cast<U16>(in[0]) + 3) / 2);
    out[1] = cast<I32>((cast<I8>(in[1]) + 1) >> 1);
  });
}

DEVICE_TEST(KnownFaults, RoundingToFp8) {
  expect_in_every_form(device, {bits(1.125F), bits(1.375F)}, {bits(1), bits(1.5F)},
                       [](Input in, Output out) {
                         for (int k = 0; k < 2; ++k)
                           out.as<F32>()[k] = cast<F32>(cast<E5M2>(cast<F16>(real(in[k]))));
                       });
}

DEVICE_TEST(KnownFaults, Remainders) {
  expect_in_every_form(device, {-1, 768, -2, 3, 16777217, 2, bits(0.5034F)}, {-1, 1, 1, 0},
                       [](Input in, Output out) {
                         out[0] = in[0] % in[1];
                         out[1] = floor_mod(in[2], in[3]);
                         out[2] = floor_mod(in[4], in[5]);
                         out.as<F32>()[3] = fmod(real(in[6]), real(in[6]));
                       });
}

DEVICE_TEST(KnownFaults, OverflowInsideAFunction) {
  // Each result is how far it lies beyond 4 ULP from the right one.
  expect_in_every_form(
      device, {bits(44), bits(1e30F), bits(1e-10F), 1}, Ints(4, 0), [](Input in, Output out) {
        const auto excess = [](const F32& found, float right) {
          return max(abs(bit_cast<I32>(found) - bits(right)) - 4, 0);
        };
        out[0] = bit_cast<I32>(tanh(real(in[0]))) - bits(1);
        out[1] = excess(hypot(real(in[1]), real(in[1])), 1.4142135e30F);
        out[2] = excess(log1p(real(in[2])), 1e-10F);
        const I64 angle = bit_cast<I64>(atan2(cast<F64>(in[3]), cast<F64>(in[3])));
        out[3] = cast<I32>(
            clamp(abs(angle - std::bit_cast<std::int64_t>(std::numbers::pi / 4)) - 4, 0, 1000));
      });
}

DEVICE_TEST(KnownFaults, NanThroughClamp) {
  expect_in_every_form(device, {bits(std::numeric_limits<float>::quiet_NaN()), bits(-1), bits(2)},
                       {1, 0, 1}, [](Input in, Output out) {
                         out[0] = cast<I32>(isnan(clamp(real(in[0]), 0, 1)));
                         out[1] = cast<I32>(clamp(real(in[1]), 0, 1));
                         out[2] = cast<I32>(clamp(real(in[2]), 0, 1));
                       });
}

DEVICE_TEST(KnownFaults, HostRoundingMode) {
  const auto kernel = [](Input in, Output out) {
    out[0] = cast<I32>(rint(real(in[0])));
    out.as<F32>()[1] = real(in[0]) + 1e-10F;
    out.as<F32>()[2] = cast<F32>(in[1]);
  };
  std::fesetround(FE_UPWARD);
  EXPECT_NO_THROW(expect_in_every_form(device, {bits(2.5F), 16777217},
                                       {2, bits(2.5F), bits(16777216)}, kernel));
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

DEVICE_TEST(KnownFaults, SharedMemoryBetweenCubes) {
  expect_outputs(device, {.grid = {.cubes = 64, .units = 2}},
                 tabulate(128, [](int k) { return k / 2; }), [](Input /*in*/, Output out) {
                   const Slice<I32> pair = shared<I32>(2);
                   pair[unit_pos()] = cast<I32>(cube_pos());
                   sync_cube();
                   out[absolute_pos()] = pair[1 - unit_pos()];
                 });
}

DEVICE_TEST(KnownFaults, LoadHoistedOverItsGuard) {
  // The guarded indices lie gigabytes past the end, where a load would fault.
  constexpr int far = 2'000'000'000;
  expect_outputs(device, {.in = {0, far, 1, far}, .grid = {.units = 4}, .unchecked = true},
                 {0, -1, far, -1}, [](Input in, Output out) {
                   const Index own = cast<Index>(in[unit_pos()]);
                   const Index common = cast<Index>(in[1]);
                   I32 x = -1;
                   for ([[maybe_unused]] const Index k : range(in.size())) {
                     if_ (own < in.size()) x = in[own];
                     if_ (common < in.size()) x = in[common];
                     if_ (unit_pos() > in.size()) x = in[common];
                   }
                   out[unit_pos()] = x;
                 });
}

DEVICE_TEST(KnownFaults, AnIntegerWidenedTo64BitsIsComparedWithALiteral) {
  expect_in_every_form(device, {0, -7}, {1, 0, 1, 2}, [](Input in, Output out) {
    out[0] = cast<I32>(cast<I64>(in[0]) < 32);
    out[1] = cast<I32>(cast<I64>(cast<I8>(in[1])) >= 0);
    out[2] = cast<I32>(cast<I64>(in[1]) < 0);
    out[3] = cast<I32>(floor_mod(cast<I64>(in[1]), 3));
  });
}

void subtract_equal_maxima(Slice<F32> io) {
  const F32 x = io[unit_pos()];
  io[unit_pos()] = plane_max(x) - plane_max(x);
}

DEVICE_TEST(KnownFaults, ADifferenceOfEqualExpressionsKeepsItsNaN) {
  const Target& target = device.properties().target;
  if (!target.supports.planes) GTEST_SKIP() << "the device does not support plane operations";
  const Buffer<float> io = device.upload<float>({1, INFINITY, 2, 3});
  launch<subtract_equal_maxima>(device, {.units = 4}, io);
  EXPECT_TRUE(std::isnan(io.read()[0]));
}

void compare_equal_magnitudes(Slice<const F32> in, Slice<F32> out) {
  const F32 x = in[0];
  out[0] = cast<F32>(abs(x) == abs(x)) + cast<F32>(abs(x) >= abs(x)) + cast<F32>(abs(x) <= abs(x));
  out[1] = atan2(x, x);
}

DEVICE_TEST(KnownFaults, AComparisonOfEqualExpressionsKeepsItsNaN) {
  if (!device.properties().target.guarantees.special_values)
    GTEST_SKIP() << "the device may lose NaN";
  const Buffer<float> out = device.zeros<float>(2);
  launch<compare_equal_magnitudes>(device, {.units = 1}, device.upload<float>({NAN}), out);
  EXPECT_THAT(out.read(), testing::ElementsAre(0, testing::IsNan()));
}

void subtract_through_two_indices(Slice<F32> in, Slice<F32> out) {
  const F32 x = in[cast<I32>(absolute_pos())];
  const F32 y = in[cast<U64>(absolute_pos())];
  out[absolute_pos()] = fdim(y, x);
}

DEVICE_TEST(KnownFaults, LoadsThroughIndicesOfTwoWidthsKeepTheirNaN) {
  const Target& target = device.properties().target;
  if (!target.supports.int64) GTEST_SKIP() << "the device has no 64-bit integers";
  const Buffer<float> out = device.zeros<float>(2);
  launch<subtract_through_two_indices>(device, {.units = 2}, device.upload<float>({1, NAN}), out);
  EXPECT_THAT(out.read(), testing::ElementsAre(0, testing::IsNan()));
}

void round_four_ways(Slice<const F64> in, Slice<Vec<F64, 4>> out) {
  const F64 x = in[unit_pos()];
  out[unit_pos()] = Vec<F64, 4>(rint(x), trunc(x), floor(x), ceil(x));
}

DEVICE_TEST(KnownFaults, VectorsThatShareALaneKeepItsNaN) {
  if (!device.properties().target.guarantees.special_values)
    GTEST_SKIP() << "the device may lose NaN";
  const Ints in{bits(2.0F), bits(std::numeric_limits<float>::quiet_NaN())};
  expect_outputs(device, {.in = in}, {1, 1, 1}, [](Input in, Output out) {
    const Vec<F32, 2> x = in.as<Vec<F32, 2>>()[0];
    Vec<F32, 2> y = x;
    y[0] = 0;
    out[0] = cast<I32>(isnan((x - y)[1]));
    out[1] = cast<I32>(isnan(fdim(x, y)[1]));
    out[2] = cast<I32>(isnan((Vec<F32, 2>(x[1], 1) - Vec<F32, 2>(x[1], x[0]))[0]));
  });
}

DEVICE_TEST(KnownFaults, LargeDoublesAreRounded) {
  if (!device.properties().target.supports.float64)
    GTEST_SKIP() << "the device does not support F64";
  const std::vector in{-33554432.75, 7205474067.25, 4294967296.5,
                       4294967297.5, 0x1p52 - 0.5,  1e300};
  std::vector<double> expected;
  for (const double x : in)
    expected.insert(expected.end(), {std::rint(x), std::trunc(x), std::floor(x), std::ceil(x)});
  const Buffer<double> out = device.zeros<double>(expected.size());
  launch<round_four_ways>(device, {.units = in.size()}, device.upload(in), out.vectorized(4));
  EXPECT_EQ(out.read(), expected);
}

void peek(Slice<Atomic<I32>> cells, Slice<I32> seen) {
  seen[unit_pos()] = cells[unit_pos()].load();
}

DEVICE_TEST(KnownFaults, AtomicLoadFromABufferThatIsNeverWritten) {
  const auto seen = device.zeros<int>(3);
  launch<peek>(device, {.units = 3}, device.upload<int>({7, -8}), seen);
  EXPECT_EQ(seen.read(), (Ints{7, -8, 0}));
}

void swap_wide(Slice<Vec<I32, 32>> a, Slice<Vec<I32, 32>> b) {
  const Vec<I32, 32> held = a[unit_pos()];
  a[unit_pos()] = b[unit_pos()];
  b[unit_pos()] = held;
}

DEVICE_TEST(KnownFaults, AWideValueKeepsWhatWasLoaded) {
  const Ints low = tabulate(64, [](int k) { return k; });
  const Ints high = tabulate(64, [](int k) { return 100 + k; });
  const auto a = device.upload(low);
  const auto b = device.upload(high);
  launch_unchecked<swap_wide>(device, {.units = 2}, a, b);
  EXPECT_EQ(a.read(), high);
  EXPECT_EQ(b.read(), low);
}

DEVICE_TEST(KnownFaults, ASelectOfZeroKeepsItsSign) {
  const int minus = bits(-0.0F);
  expect_outputs(device, {.in = {minus, 0}}, {0, 0, minus, minus, minus, 0, 0},
                 [](Input in, Output out) {
                   const F32 x = real(in[0]);
                   const F32 y = real(in[1]);
                   out[0] = bits(select(x < 0, x, F32(0)));
                   out[1] = bits(select(x > 0, x, F32(0)));
                   out[2] = bits(select(0 < x, F32(0), x));
                   out[3] = bits(select(0 > x, F32(0), x));
                   out[4] = bits(select(y > -0.0F, y, F32(-0.0F)));
                   out[5] = bits(select(x < cast<F32>(in[1]), x, cast<F32>(in[1])));
                   out[6] = bits(fmin(x, F32(0)) + 0);
                 });
}

DEVICE_TEST(KnownFaults, IndicesThatWrapIntoRange) {
  const Ints in{std::numeric_limits<int>::min(), std::numeric_limits<int>::max(), -1, 7};
  expect_outputs(device, {.in = in}, {0, in[0], 7, 0, in[0], in[1], 0, 0, -1},
                 [](Input in, Output out) {
                   const U32 half = cast<U32>(in[0]);
                   const U32 last = cast<U32>(in[2]);
                   out[0] = in[half];
                   out[1] = in[half * 2];
                   out[2] = in[(half * 2) + 3];
                   for (int k = 0; k < 3; ++k) out[3 + k] = in[last + k];
                   out[6] = in[cast<U32>(in[1])];
                   out[7] = in[cast<U32>(in[1]) + 1];
                   out[8] = in[cast<U32>(in[1]) + half + 3];
                 });
}

DEVICE_TEST(KnownFaults, ConstantsThatADriverCanFollow) {
  constexpr float near_one = 1 + 0x1p-12F;
  const Ints in{bits(std::numeric_limits<float>::quiet_NaN()), bits(-1 - 0x1p-11F), 1};
  const int error = bits(0x1p-24F);
  expect_outputs(device, {.in = in}, {1, 1, 1, error, error, 1}, [=](Input in, Output out) {
    const F32 one = plane_broadcast(F32(1), 0);
    out[0] = cast<I32>(isnan(min(one, real(in[0]))));
    out[1] = cast<I32>(isnan(max(one, real(in[0]))));
    out[2] = cast<I32>(isnan(min(select(in[2] > 0, F32(2), F32(3)), real(in[0]))));
    out[3] = bits(fma(F32(near_one), F32(near_one), real(in[1])));
    out[4] = bits(fma(plane_broadcast(F32(near_one), 0), F32(near_one), real(in[1])));
    F32 far = plane_shuffle(F32(-156.25), 0);
    for (int k = 0; k < 6; ++k) far = select(abs(far) < k + 1, real(in[1]), far);
    out[5] = cast<I32>(isnan(max(far, real(in[0]))));
  });
}

DEVICE_TEST(KnownFaults, HalfZeroFromALoopCounter) {
  if (!device.properties().target.guarantees.special_values)
    GTEST_SKIP() << "the device may lose infinities";
  constexpr int infinities = 0x7C007C00;
  expect_outputs(device, {.in = {infinities}}, {1, 1}, [](Input in, Output out) {
    Vec<F16, 2> x = bit_cast<Vec<F16, 2>>(in[0]);
    for (const U32 k : range(U32(3))) x *= bit_cast<Vec<F16, 2>>(k);
    for (int lane = 0; lane < 2; ++lane) out[lane] = cast<I32>(isnan(x[lane]));
  });
}

DEVICE_TEST(KnownFaults, GuardThatAnEqualityRefutes) {
  expect_outputs(device, {.in = {5, 6, 7}, .grid = {.cubes = 1, .units = 4}}, {13, 6},
                 [](Input in, Output out) {
                   const auto rest = in.subslice(unit_pos() - 2, 4);
                   if_ (unit_pos() != in.size()) return;
                   const I32 past = in[unit_pos()];
                   out[0] = past + rest[0] + rest[1];
                   out[1] = rest[0];
                 });
}

DEVICE_TEST(KnownFaults, AnIntegerOfFewBitsOverflowsF16) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  expect_outputs(device, {.in = {-1, 3}}, {bits(-infinity), bits(infinity)},
                 [](Input in, Output out) {
                   out[0] = bits(cast<F32>(cast<F16>(in[0] << 28)));
                   out[1] = bits(cast<F32>(cast<F16>(cast<U32>(in[1]) << 24)));
                 });
}

DEVICE_TEST(KnownFaults, UniformDivisionsOfBothWidthsBesideABallot) {
  expect_outputs(device, {.in = {2, 1, 7}}, {1, 613566757, 0}, [](Input in, Output out) {
    const U64 large = (cast<U64>(in[1]) << 32) + 5;
    if_ ((cast<I32>(cube_pos()) + (1 % in[0])) % 2 == 1) out[0] = 1;
    out[1] = cast<I32>(plane_broadcast(large / cast<U64>(in[2]), cube_count()));
    out[2] = cast<I32>(large % 3) + floor_mod(cast<I32>(plane_any(Bool(false))), in[2]);
  });
}

void count_from_a_float(Slice<const F32> start, Slice<U64> out) {
  const U64 first = cast<U64>(start[0]) + cast<U64>(cube_pos());
  const U64 count = select(first < out[3], out[3] - first, 0);
  out[0] = count;
  out[1] = count - (count % 3);
  out[2] = cast<U64>(cast<I64>(-start[0]));
}

DEVICE_TEST(KnownFaults, AUniformFloatConvertedTo64Bits) {
  using Longs = std::vector<std::uint64_t>;
  const auto counted = [&](float start) {
    const auto out = device.upload(Longs{0, 0, 0, 9});
    launch<count_from_a_float>(device, {}, device.upload(std::vector{start}), out);
    return out.read();
  };
  const auto minus = [](std::uint64_t x) { return 0 - x; };
  EXPECT_EQ(counted(1), (Longs{8, 6, minus(1), 9}));
  EXPECT_EQ(counted(7.5F), (Longs{2, 0, minus(7), 9}));
  EXPECT_EQ(counted(100), (Longs{0, 0, minus(100), 9}));
  EXPECT_EQ(counted(0x1.8p40F), (Longs{0, 0, minus(3ULL << 39U), 9}));
  EXPECT_EQ(counted(1e19F), (Longs{0, 0, 1ULL << 63U, 9}));
  EXPECT_EQ(counted(-1e19F), (Longs{9, 9, INT64_MAX, 9}));
}

void bound_negations(Slice<const Vec<I32, 4>> in, I32 uniform, Slice<Vec<I32, 8>> out) {
  const Vec<I32, 4> x = in[unit_pos()];
  I32 least = x[2];
  for (const I32 k : range(I32(0), I32(3))) least = min(least, min(x[3], k - x[1]));
  const I32 chosen = select(x[1] < -x[0], x[1], -x[0]);
  const Vec<I32, 4> lanes = max(max(Vec<I32, 4>(x[1]), -x), Vec<I32, 4>(-9));
  out[unit_pos()] = Vec<I32, 8>(min(min(x[1], -x[0]), 0), max(max(x[0], -x[2]), x[1]),
                                min(min(-uniform, x[1]), x[2]), max(max(-x[3], x[2]), x[0]),
                                max(abs(uniform), x[3]), least,
                                select(chosen < uniform, chosen, uniform), lanes[0]);
}

DEVICE_TEST(KnownFaults, ANegationInAChainOfMinimaOrMaxima) {
  using Ints = std::vector<std::int32_t>;
  const auto out = device.zeros<std::int32_t>(16);
  launch<bound_negations>(device, {.units = {2}}, device.upload(Ints{3, 9, -20, 4, -5, -7, 6, -8}),
                          30, out);
  EXPECT_EQ(out.read(), (Ints{-3, 20, -30, 3, 30, -20, -3, 9, -7, -5, -30, 8, 30, -8, -7, 5}));
}

void bound_negated_lanes(Slice<const Vec<I32, 4>> in, Slice<Vec<I32, 4>> out) {
  const Vec<I32, 4> x = in[unit_pos()];
  const Vec<I32, 4> negated = -x;
  const Vec<I32, 2> inner(min(x[1], -x[0]), min(x[3], -x[2]));
  const Vec<I32, 2> outer = min(inner, Vec<I32, 2>(x[3], x[1]));
  out[unit_pos()] = Vec<I32, 4>(min(min(x[2], negated[1]), x[0]), outer[0], outer[1],
                                max(max(x, negated)[3], x[1]));
}

DEVICE_TEST(KnownFaults, ANegationThatReachesAChainOfMinimaThroughLanes) {
  using Ints = std::vector<std::int32_t>;
  const auto out = device.zeros<std::int32_t>(8);
  launch<bound_negated_lanes>(device, {.units = {2}},
                              device.upload(Ints{3, 29, 20, 4, 5, -7, 6, -8}), out);
  EXPECT_EQ(out.read(), (Ints{-29, -3, -20, 29, 5, -8, -8, 8}));
}

void classify_magnitudes(Slice<const F32> narrow, Slice<F64> wide, Slice<Vec<U32, 4>> out) {
  const F32 x = narrow[unit_pos()];
  const F64 magnitude = abs(F64(wide[unit_pos()]));
  wide[unit_pos()] = magnitude * 2;
  out[unit_pos()] =
      Vec<U32, 4>(cast<U32>(isnan(cast<F64>(x))), cast<U32>(isfinite(cast<F64>(abs(x)))),
                  cast<U32>(isnan(magnitude)), cast<U32>(isfinite(magnitude)));
}

DEVICE_TEST(KnownFaults, ANegativeNaNIsStillOneWithoutItsSign) {
  using Words = std::vector<std::uint32_t>;
  const auto out = device.zeros<std::uint32_t>(8);
  launch<classify_magnitudes>(device, {.units = {2}}, device.upload(std::vector{-NAN, -1.0F}),
                              device.upload(std::vector<double>{-NAN, -1}), out);
  EXPECT_EQ(out.read(), (Words{1, 0, 1, 0, 0, 1, 0, 1}));
}

void divide_long(Slice<const U64> x, Slice<const U64> y, Slice<Vec<U64, 4>> out) {
  const Index i = absolute_pos();
  if_ (i >= x.size()) return;
  const I64 a = cast<I64>(x[i]);
  const I64 b = cast<I64>(y[i]);
  out[i] = Vec<U64, 4>(x[i] / y[i], x[i] % y[i], cast<U64>(a / b), cast<U64>(a % b));
}

DEVICE_TEST(KnownFaults, LongDivisionIsExactAtEverySize) {
  std::mt19937_64 random(1);  // NOLINT(*-random-generator-seed)
  std::vector<std::uint64_t> x;
  std::vector<std::uint64_t> y;
  std::vector<std::uint64_t> expected;
  const auto add = [&](std::uint64_t a, std::uint64_t b) {
    const auto [signed_a, signed_b] = std::pair<std::int64_t, std::int64_t>(a, b);
    if (b == 0 || signed_b == -1) return;
    x.push_back(a);
    y.push_back(b);
    expected.insert(expected.end(), {a / b, a % b, static_cast<std::uint64_t>(signed_a / signed_b),
                                     static_cast<std::uint64_t>(signed_a % signed_b)});
  };
  for (unsigned shifts = 0; shifts < 64 * 64; ++shifts) {
    const std::uint64_t a = random() >> (shifts / 64);
    const std::uint64_t b = (random() >> (shifts % 64)) + 1;
    for (const std::uint64_t dividend : {a, -a, a / b * b, (a / b * b) - 1}) add(dividend, b);
    add(~std::uint64_t{0} >> (shifts / 64), std::uint64_t{1} << (shifts % 64));
    add(a, -b);
  }
  const auto out = device.empty<std::uint64_t>(expected.size());
  launch<divide_long>(device, cover(x.size()), device.upload(x), device.upload(y),
                      out.vectorized(4));
  EXPECT_TRUE(out.read() == expected);
}

DEVICE_TEST(KnownFaults, FailedCompile) {
  expect_refused(device, ErrorKind::invalid_kernel, {}, [](Input /*in*/, Output out) {
    out[0] = 1;
    blame_next_line();
    if_ (unit_pos() == 0) sync_cube();
  });
  expect_outputs(device, {}, {1}, [](Input /*in*/, Output out) { out[0] = 1; });
}

DEVICE_TEST(KnownFaults, EmptyWork) {
  const auto sum = [](Input in, Output out) {
    I32 total = 0;
    for (const Index k : range(in.size())) total += in[k];
    out[0] = total;
  };
  expect_outputs(device, {.in = {1}, .grid = {.cubes = 0}}, {unwritten}, sum);
  expect_outputs(device, {.in = {1}}, {}, sum);
  expect_outputs(device, {}, {0}, sum);
}

DEVICE_TEST(KnownFaults, ShortBuffer) {
  expect_error(ErrorKind::invalid_argument, {"1 elements", "by 4"},
               [&] { std::ignore = device.zeros<float>(1).vectorized(4); });
}

}  // namespace
}  // namespace cubist::test
