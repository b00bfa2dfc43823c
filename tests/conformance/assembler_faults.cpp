// Kernels that NVIDIA's assembler or its Vulkan driver miscompiled, each with its near relations.

#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

#include "support/every_device.hpp"
#include "support/exact.hpp"

namespace cubist::test {
namespace {

DEVICE_TEST(AssemblerFaults, ANarrowMinimumThatIsCompared) {
  expect_in_every_form(device, {-67, 0x10001, 9}, {0, 1, 0, 0, 1, 1, 1, 0, 0},
                       [](Input in, Output out) {
                         for (int k = 0; k < 3; ++k) {
                           const I16 doubled = cast<I16>(in[k]) * 2;
                           out[3 * k] = cast<I32>(min(doubled, 3) == 3);
                           out[(3 * k) + 1] = cast<I32>(max(doubled, 3) == 3);
                           out[(3 * k) + 2] = cast<I32>(max(cast<U16>(doubled), 3) == 3);
                         }
                       });
}

DEVICE_TEST(AssemblerFaults, ANarrowNegationThatWraps) {
  expect_in_every_form(device, {-32768}, {1, 1, 32767}, [](Input in, Output out) {
    const I16 lowest = cast<I16>(in[0]);
    out[0] = cast<I32>(-lowest < 5);
    out[1] = cast<I32>(abs(lowest) < 5);
    out[2] = cast<I32>(sub_sat(0, lowest));
  });
}

template <class Integer>
void expect_magnitude_to_wrap(const Device& device, int bits) {
  expect_in_every_form(device, {1, 0}, {1, 0, 1, 1, 1}, [=](Input in, Output out) {
    const Integer lowest = (cast<Integer>(in[0]) << (bits - 1)) | cast<Integer>(in[1]);
    out[0] = cast<I32>(abs(lowest) < 0);
    out[1] = cast<I32>(abs(lowest) > -1);
    out[2] = cast<I32>(select(lowest < 0, -lowest, lowest) < 0);
    out[3] = cast<I32>(add_sat(lowest, abs(lowest)) == lowest);
    out[4] = cast<I32>(cast<F32>(abs(lowest)) < 0);
  });
}

DEVICE_TEST(AssemblerFaults, AMagnitudeThatWraps) {
  expect_magnitude_to_wrap<I32>(device, 32);
  if (device.properties().target.supports.int64) expect_magnitude_to_wrap<I64>(device, 64);
}

void use_loaded(Slice<const Vec<I16, 8>> shorts, Slice<const U16> words, Slice<const I8> bytes,
                Slice<I32> out, Slice<U16> copies) {
  const Index i = unit_pos();
  const Vec<I16, 8> lanes = shorts[i];
  const U16 word = words[i];
  out[0] = cast<I32>(popcount(lanes)[4]);
  out[1] = cast<I32>(rotl(lanes, Vec<I16, 8>(8))[7]);
  out[2] = cast<I32>(popcount(cast<I32>(word)));
  out[3] = cast<I32>(countl_zero(word));
  out[4] = cast<I32>(0 - bytes[i] > 68);
  out[5] = cast<I32>(popcount(bytes[i]));
  copies[i] = word;
}

// The driver leaves the sign in the upper bits of a register, and then forgets that it has.
DEVICE_TEST(AssemblerFaults, NarrowIntegersFromMemory) {
  const auto shorts = device.upload<std::int16_t>({0, 3, 3, 3, 3, -32767, 3, 3, 1});
  const auto out = device.zeros<int>(6);
  const auto copies = device.zeros<std::uint16_t>(1);
  launch<use_loaded>(device, {}, shorts.subbuffer(1, 8), device.upload<std::uint16_t>({65531}),
                     device.upload<std::int8_t>({-128}), out, copies);
  EXPECT_EQ(out.read(), (Ints{2, 256, 15, 0, 0, 1}));
  EXPECT_EQ(copies.read()[0], 65531);
}

DEVICE_TEST(AssemblerFaults, TheLowWordOfAConversionTo64Bits) {
  expect_in_every_form(device, {bits(0x1.00001p32F)}, {4096, -4096, 1}, [](Input in, Output out) {
    out[0] = cast<I32>(cast<U64>(real(in[0])));
    out[1] = cast<I32>(cast<I64>(-real(in[0])));
    out[2] = cast<I32>(U64(1) << cast<U64>(real(in[0]) * 2));
  });
}

DEVICE_TEST(AssemblerFaults, AZeroThatABranchReveals) {
  if (!device.properties().target.guarantees.special_values)
    GTEST_SKIP() << "the device may lose infinities and NaN";
  const Ints in{0, bits(std::numeric_limits<float>::infinity())};
  expect_outputs(device, {.in = in, .grid = {.units = 2}}, {1, 1, 1}, [](Input in, Output out) {
    const I32 loaded = in[unit_pos()];
    if_ (unit_pos() == 0 && loaded == 0) {
      out[0] = cast<I32>(isnan(cast<F32>(unit_pos()) / 0));
      out[1] = cast<I32>(isnan(cast<F32>(unit_pos()) * real(in[1])));
      out[2] = cast<I32>(isnan(cast<F32>(loaded) / real(in[0])));
    }
  });
}

void add_to_pairs(Slice<Vec<I8, 2>> bytes, Slice<Vec<I16, 2>> shorts, I32 number) {
  bytes[0] = Vec<I8, 2>(4) + Vec<I8, 2>(cast<I8>(number));
  shorts[0] = min(shorts[0] + Vec<I16, 2>(4, 0), Vec<I16, 2>(7, 0));
  shorts[1] = max(shorts[1] + cast<I16>(number), Vec<I16, 2>(-1, 3));
}

DEVICE_TEST(AssemblerFaults, PairsOfNarrowIntegersWithConstants) {
  const auto bytes = device.zeros<std::int8_t>(2);
  const auto shorts = device.upload<std::int16_t>({-1, -300, -32768, 2});
  launch<add_to_pairs>(device, {}, bytes, shorts, -5);
  EXPECT_EQ(bytes.read(), (std::vector<std::int8_t>{-1, -1}));
  EXPECT_EQ(shorts.read(), (std::vector<std::int16_t>{3, -300, 32763, 3}));
}

void store_in_parts(Slice<Vec<U16, 2>> halves, Slice<Vec<U8, 4>> bytes, F32 x) {
  halves[0] = bit_cast<Vec<U16, 2>>(select(isnan(x), 0, x));
  bytes[0] = bit_cast<Vec<U8, 4>>(x * 2);
}

DEVICE_TEST(AssemblerFaults, AFloatStoredInParts) {
  const auto halves = device.zeros<std::uint16_t>(3).subbuffer(1, 2);
  const auto bytes = device.zeros<std::uint8_t>(5).subbuffer(1, 4);
  launch<store_in_parts>(device, {}, halves, bytes, std::bit_cast<float>(0x4312'3456));
  EXPECT_EQ(halves.read(), (std::vector<std::uint16_t>{0x3456, 0x4312}));
  EXPECT_EQ(bytes.read(), (std::vector<std::uint8_t>{0x56, 0x34, 0x92, 0x43}));
}

/// Hashes the values of a counter, so that each trip counts.
int hash_of_trips(std::int64_t start, std::int64_t end, std::int64_t step) {
  std::uint32_t hash = 1;
  for (std::int64_t k = start; step > 0 ? k < end : k > end; k += step)
    hash = (hash * 3) + static_cast<std::uint32_t>(k);
  return static_cast<int>(hash);
}

DEVICE_TEST(AssemblerFaults, ALoopWhoseStepOverflowsWhenUnrolled) {
  for (const std::uint32_t step : {0x6000'0001U, 0x4000'0000U, 0x1800'0001U}) {
    const int expected = hash_of_trips(0, 0xFFFF'FFFD, step);
    const int short_of_the_end = hash_of_trips(0, 0x9000'0000, step);
    expect_in_every_form(device, {-3, 0, 0x4800'0000},
                         {expected, short_of_the_end, short_of_the_end}, [=](Input in, Output out) {
                           const auto hash_of_range = [&](const U32& start, const U32& end) {
                             U32 hash = 1;
                             for (const U32 k : range(start, end, U32(step))) hash = (hash * 3) + k;
                             return cast<I32>(hash);
                           };
                           out[0] = hash_of_range(0, cast<U32>(in[0]));
                           out[1] = hash_of_range(cast<U32>(in[1]), 0x9000'0000U);
                           U32 hash = 1;
                           U32 k = cast<U32>(in[1]);
                           const U32 end = cast<U32>(in[2]) * 2;
                           while_ (k < end) {
                             hash = (hash * 3) + k;
                             k += step;
                           }
                           out[2] = cast<I32>(hash);
                         });
  }
}

DEVICE_TEST(AssemblerFaults, ALoopOverMoreThanHalfOfASignedType) {
  constexpr int step = 1'000'000;
  constexpr int far = 2000 * step;
  const int up = hash_of_trips(-far, far, step);
  const int down = hash_of_trips(far, -far, -step);
  expect_in_every_form(device, {-far, far}, {up, up, down, up, up, down},
                       [=](Input in, Output out) {
                         const auto hash_while = [](I32 k, int by, const auto& goes_on) {
                           I32 hash = 1;
                           while_ (goes_on(k)) {
                             hash = (hash * 3) + k;
                             k += by;
                           }
                           return hash;
                         };
                         const auto hash_of_range = [](const I32& start, const I32& end, int by) {
                           I32 hash = 1;
                           for (const I32 k : range(start, end, I32(by))) hash = (hash * 3) + k;
                           return hash;
                         };
                         const I32 low = in[0];
                         const I32 high = in[1];
                         out[0] = hash_while(low, step, [&](const I32& k) { return k < high; });
                         out[1] = hash_while(low, step, [&](const I32& k) { return k != high; });
                         out[2] = hash_while(high, -step, [&](const I32& k) { return k > low; });
                         out[3] = hash_of_range(low, high, step);
                         out[4] = hash_of_range(low, far, step);
                         out[5] = hash_of_range(high, low, -step);
                       });
}

void negate_each_trip(Slice<I32> data, I32 end) {
  I32 k = 0;
  while_ (k < end) {
    k += 1'526'428'974;
    data[absolute_pos()] = -data[absolute_pos()];
  }
}

// The guard of the store leaves the loop two back edges.
DEVICE_TEST(AssemblerFaults, ALongStepInALoopThatEndsInAGuardedStore) {
  for (const int end : {-(1 << 30), 0, 1, 3 << 27, 621'054'673}) {
    const auto data = device.upload<int>({7});
    launch<negate_each_trip>(device, {}, data, end);
    EXPECT_EQ(data.read()[0], end > 0 ? -7 : 7) << end;
  }
}

DEVICE_TEST(AssemblerFaults, ABoolFromSharedMemoryThatALoopOverwrites) {
  for (const int trips : {0, 3}) {
    const Ints expected = trips == 0 ? Ints{0, 1, 0, 1} : Ints{1, 1, 0, 0};
    expect_outputs(device, {.in = {trips}, .grid = {.units = 4}}, expected,
                   [](Input in, Output out) {
                     const auto flags = shared<Bool>(4);
                     flags[unit_pos()] = unit_pos() % 2 == 0;
                     sync_cube();
                     Bool flag = flags[3 - unit_pos()];
                     for ([[maybe_unused]] const I32 trip : range(in[0])) flag = absolute_pos() < 2;
                     out[unit_pos()] = cast<I32>(flag);
                   });
  }
}

void subtract_from_high_words(Slice<const U32> factors, Slice<U64> data, Slice<U32> highs) {
  const Index k = unit_pos();
  const U32 high = mul_hi(factors[k], factors[k]);
  data[k] = cast<U64>(high) - data[k];
  highs[k] = factors[k] / 641;
  data[k + 2] = cast<U64>(factors[k] / 641) - data[k + 2];
}

DEVICE_TEST(AssemblerFaults, TheHighWordOfAProductLessAWideInteger) {
  const auto data = device.upload<std::uint64_t>({0, 1ULL << 32U, 0, 1ULL << 32U});
  launch<subtract_from_high_words>(device, {.units = 2},
                                   device.upload<std::uint32_t>({2, 641 << 16}), data,
                                   device.zeros<std::uint32_t>(2));
  constexpr std::uint64_t less = -(1ULL << 32U);
  EXPECT_EQ(data.read(), (std::vector<std::uint64_t>{0, less + 641 * 641, 0, less + (1 << 16)}));
}

void subtract_from_signed_high_words(Slice<const I32> factors, Slice<U64> data) {
  const Index k = unit_pos();
  const I32 high = mul_hi(factors[k], factors[k + 1]);
  data[k] = cast<U64>(cast<U32>(high)) - data[k];
  data[k + 2] = cast<U64>(cast<I64>(high)) - data[k + 2];
}

DEVICE_TEST(AssemblerFaults, TheHighWordOfASignedProductLessAWideInteger) {
  const auto data = device.upload<std::uint64_t>({0, 1ULL << 32U, 0, 1ULL << 32U});
  launch<subtract_from_signed_high_words>(device, {.units = 2},
                                          device.upload({0, 3 << 16, -(1 << 16)}), data);
  EXPECT_EQ(data.read(), (std::vector<std::uint64_t>{0, -3ULL, 0, -3ULL - (1ULL << 32U)}));
}

void choose_negative_zeros(Slice<const F32> in, Slice<U32> bits) {
  const auto out = bits.as<Vec<F32, 4>>();
  const F32 x = in[unit_pos()];
  F32 assigned = -1;
  if_ (x > 2) assigned = -0.0F;
  const Vec<F32, 2> lanes = select(Vec<F32, 2>(x, -x) >= 1, Vec<F32, 2>(-0.0F), Vec<F32, 2>(-1));
  out[unit_pos()] = Vec<F32, 4>(select(x >= 3, F32(-0.0F), F32(1)), assigned, lanes[0], lanes[1]);
}

DEVICE_TEST(AssemblerFaults, AChoiceBetweenNegativeZeroAndOne) {
  constexpr std::uint32_t zero = 0x8000'0000;
  constexpr std::uint32_t one = 0xBF80'0000;
  const auto out = device.zeros<std::uint32_t>(8);
  launch<choose_negative_zeros>(device, {.units = 2}, device.upload({5.0F, -5.0F}), out);
  EXPECT_EQ(out.read(),
            (std::vector<std::uint32_t>{zero, zero, zero, one, one - zero, one, one, zero}));
}

template <class Fp8>
void unpack_argument(Slice<Vec<F32, 4>> out, I32 lanes) {
  out[0] = cast<F32>(bit_cast<Vec<Fp8, 4>>(lanes));
}

template <class Fp8>
void pack_in_branch(Slice<Vec<F32, 64>> out, Slice<I16> last, Slice<Vec<U8, 64>> bytes) {
  Vec<Fp8, 64> lanes(cast<Fp8>(unit_pos()));
  if_ (absolute_pos() <= 2) {
    lanes = fmin(lanes, Vec<Fp8, 64>(-3.5)) + 0;
    out[0] = Vec<F32, 64>(0);
    last[0] = cast<I16>(lanes[63]);
  }
  bytes[0] = bit_cast<Vec<U8, 64>>(lanes);
}

template <class Fp8>
void expect_fp8_lanes(const Device& device, int one_to_eight, std::uint8_t minus_three_and_a_half) {
  const auto out = device.zeros<float>(64);
  launch<unpack_argument<Fp8>>(device, {}, out.subbuffer(0, 4), one_to_eight);
  EXPECT_EQ(out.subbuffer(0, 4).read(), (std::vector<float>{1, 2, 4, 8}));
  const auto last = device.zeros<std::int16_t>(1);
  const auto bytes = device.zeros<std::uint8_t>(64);
  launch<pack_in_branch<Fp8>>(device, {}, out, last, bytes);
  EXPECT_EQ(last.read()[0], -3);
  EXPECT_EQ(bytes.read(), std::vector<std::uint8_t>(64, minus_three_and_a_half));
}

DEVICE_TEST(AssemblerFaults, PairsOfFp8InHalvesOfRegisters) {
  expect_fp8_lanes<E5M2>(device, 0x4844'403C, 0xC3);
  expect_fp8_lanes<E4M3>(device, 0x5048'4038, 0xC6);
}

template <class Fp8>
void expect_choice_of_conversions(const Device& device, int one, int two) {
  expect_in_every_form(
      device, {bits(1.0F), bits(2.0F), 0, 1}, {one, two}, [](Input in, Output out) {
        for (int k = 0; k < 2; ++k) {
          Vec<Fp8, 4> lanes(0);
          lanes[0] = select(in[2 + k] == 0, cast<Fp8>(real(in[0])), cast<Fp8>(real(in[1])));
          out[k] = bit_cast<I32>(lanes);
        }
      });
}

DEVICE_TEST(AssemblerFaults, ASelectBetweenConversionsToFp8) {
  expect_choice_of_conversions<E5M2>(device, 0x3C, 0x40);
  expect_choice_of_conversions<E4M3>(device, 0x38, 0x40);
}

template <class T>
void divide(Slice<const Scalar<T>> in, Slice<Scalar<T>> out, Comptime<T> divisor) {
  const Index i = unit_pos();
  out[2 * i] = in[i] / *divisor;
  out[(2 * i) + 1] = in[i] % *divisor;
}

template <class T>
void expect_quotients(const Device& device) {
  constexpr T lowest = std::numeric_limits<T>::min();
  constexpr T highest = std::numeric_limits<T>::max();
  const std::vector<T> in{lowest, lowest + 1, highest, highest - 1, highest / 2, T(-1), T(-77), 77};
  for (const T divisor : {T(3), T(7), T(-7), T(1000003), T(highest / 4), T(highest / 4 + 2),
                          T(highest / 3), T(0 - (highest / 4)), highest, T(lowest + 2)}) {
    std::vector<T> expected;
    for (const T each : in) expected.insert(expected.end(), {T(each / divisor), T(each % divisor)});
    const auto out = device.zeros<T>(expected.size());
    launch<divide<T>>(device, {.units = in.size()}, device.upload(in), out, divisor);
    EXPECT_EQ(out.read(), expected) << divisor;
  }
}

DEVICE_TEST(AssemblerFaults, DivisionsByConstants) {
  expect_quotients<std::int32_t>(device);
  expect_quotients<std::uint32_t>(device);
  expect_quotients<std::int64_t>(device);
  expect_quotients<std::uint64_t>(device);
}

void wrap_around(Slice<Vec<I64, 8>> values, Comptime<std::int64_t> modulus) {
  values[0] = floor_mod(values[0], Vec<I64, 8>(*modulus));
}

DEVICE_TEST(AssemblerFaults, SeveralLongRemaindersInARow) {
  const std::vector<std::int64_t> in{25, -6, INT64_MIN, INT64_MAX, INT64_MIN + 1, 77, -77, 1};
  for (const std::int64_t modulus : {INT64_MAX / 4, std::int64_t{1000003}}) {
    const auto values = device.upload(in);
    launch<wrap_around>(device, {}, values, modulus);
    std::vector<std::int64_t> expected;
    for (const std::int64_t each : in) expected.push_back(((each % modulus) + modulus) % modulus);
    EXPECT_EQ(values.read(), expected) << modulus;
  }
}

DEVICE_TEST(AssemblerFaults, AWidenedIntegerTimes2ToThe31) {
  expect_in_every_form(device, {3, -3}, {1, -2, 1, -2}, [](Input in, Output out) {
    for (int k = 0; k < 2; ++k) {
      out[k] = cast<I32>((cast<I64>(cast<I8>(in[k])) << 31) >> 32);
      out[2 + k] = cast<I32>((cast<I64>(in[k]) * (std::int64_t{1} << 31)) >> 32);
    }
  });
}

}  // namespace
}  // namespace cubist::test
