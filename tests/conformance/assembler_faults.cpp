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

}  // namespace
}  // namespace cubist::test
