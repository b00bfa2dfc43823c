// std::numeric_limits of the device types, and of the host's small floats.

#include <bit>
#include <cmath>
#include <limits>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

template <class T>
using Limits = std::numeric_limits<T>;

template <class T>
std::vector<float> finite_limits() {
  using L = Limits<T>;
  return {L::min(), L::max(), L::lowest(), L::denorm_min(), L::epsilon(), L::round_error()};
}

template <class T>
Ints constants_of() {
  using L = Limits<T>;
  static_assert(L::is_specialized && L::is_signed && !L::is_integer && L::has_quiet_NaN);
  return {L::digits,         L::digits10,     L::max_digits10,  L::min_exponent,
          L::min_exponent10, L::max_exponent, L::max_exponent10};
}

TEST(Limits, OfTheHostsSmallFloats) {
  using Floats = std::vector<float>;
  EXPECT_EQ(finite_limits<half>(), (Floats{0x1p-14, 65504, -65504, 0x1p-24, 0x1p-10, 0.5}));
  EXPECT_EQ(finite_limits<bfloat16>(),
            (Floats{0x1p-126, 0x1.FEp127, -0x1.FEp127, 0x1p-133, 0x1p-7, 0.5}));
  EXPECT_EQ(finite_limits<float8_e4m3>(), (Floats{0x1p-6, 448, -448, 0x1p-9, 0x1p-3, 0.5}));
  EXPECT_EQ(finite_limits<float8_e5m2>(), (Floats{0x1p-14, 57344, -57344, 0x1p-16, 0x1p-2, 0.5}));
  EXPECT_EQ(constants_of<half>(), (Ints{11, 3, 5, -13, -4, 16, 4}));
  EXPECT_EQ(constants_of<BF16>(), (Ints{8, 2, 4, -125, -37, 128, 38}));
  EXPECT_EQ(constants_of<const E4M3>(), (Ints{4, 0, 3, -5, -1, 9, 2}));
  EXPECT_EQ(constants_of<float8_e5m2>(), (Ints{3, 0, 2, -13, -4, 16, 4}));
  EXPECT_EQ(constants_of<Tf32>(), (Ints{11, 3, 5, -125, -37, 128, 38}));
  EXPECT_EQ(constants_of<Flex32>(), constants_of<float>());

  static_assert(!Limits<float8_e4m3>::has_infinity && Limits<half>::infinity().bits() == 0x7C00);
  EXPECT_EQ(Limits<bfloat16>::infinity(), INFINITY);
  EXPECT_EQ(Limits<float8_e5m2>::infinity(), INFINITY);
  for (const float nan :
       Floats{Limits<half>::quiet_NaN(), Limits<half>::signaling_NaN(),
              Limits<bfloat16>::quiet_NaN(), Limits<float8_e4m3>::quiet_NaN(),
              Limits<float8_e5m2>::quiet_NaN(), Limits<float8_e5m2>::signaling_NaN()}) {
    EXPECT_TRUE(std::isnan(nan));
  }
}

/// Compares bits, in pieces that every device has.
template <class Host>
void expect_the_hosts_limits(const Device& device) {
  SCOPED_TRACE(type_of<Host>.name());
  using Bytes = std::array<std::uint8_t, sizeof(Host)>;
  const auto all_of = []<class L>(L) {
    return std::array{L::min(),     L::max(),         L::lowest(),   L::denorm_min(),
                      L::epsilon(), L::round_error(), L::infinity(), L::quiet_NaN()};
  };
  Ints expected;
  for (const Host value : all_of(Limits<Host>{})) {
    for (const std::uint8_t byte : std::bit_cast<Bytes>(value)) expected.push_back(byte);
  }
  expect_outputs(device, {}, expected, [&](Input, Output out) {
    int next = 0;
    for (const Scalar<Host>& value : all_of(Limits<Scalar<Host>>{})) {
      const auto bytes = bit_cast<Vec<U8>>(value);
      for (int k = 0; k < bytes.width(); ++k) out[next++] = cast<I32>(bytes[k]);
    }
  });
}

template <class... Hosts>
void expect_all(const Device& device) {
  (expect_the_hosts_limits<Hosts>(device), ...);
}

DEVICE_TEST(Limits, AreThoseOfTheHostsType) {
  expect_all<std::int8_t, std::int16_t, std::int32_t, std::uint8_t, std::uint16_t, std::uint32_t,
             float8_e4m3, float8_e5m2, half, bfloat16, float, std::int64_t, std::uint64_t, double>(
      device);
}

DEVICE_TEST(Limits, OfTypesThatTheHostLacks) {
  const auto bits = [](float value) { return std::bit_cast<int>(value); };
  for (const bool wide : {false, true}) {
    expect_outputs(device, {.in = {5, 3, 4}, .wide_index = wide},
                   {wide ? 64 : 32, 0, 1, bits(0x1.FFCp127), bits(0x1p-10), bits(0x1p-23), -128,
                    32767, 65504, 3},
                   [](Input in, Output out) {
                     out[0] = cast<I32>(popcount(Limits<Index>::max()));
                     out[1] = cast<I32>(Limits<Index>::min());
                     out[2] = cast<I32>(Limits<Bool>::max());
                     out[3] = bit_cast<I32>(Limits<Tf32>::max());
                     out[4] = bit_cast<I32>(Limits<Tf32>::epsilon());
                     out[5] = bit_cast<I32>(Limits<Flex32>::epsilon());
                     out[6] = cast<I32>(Limits<Vec<I8, 4>>::lowest()[3]);
                     out[7] = cast<I32>(Limits<Vec<I16>>::max());
                     out[8] = cast<I32>(Limits<Float>::max(type_of<F16>));
                     I32 least = Limits<I32>::max();
                     for (const Index k : range(in.size())) least = min(least, in[k]);
                     out[9] = least;
                   });
  }
}

DEVICE_TEST(Limits, MayBeArguments) {
  const Buffer<float> out = device.zeros<float>(1);
  launch<[](Slice<F32> to, F16 value) { to[0] = cast<F32>(value); }>(device, {}, out,
                                                                     Limits<F16>::lowest());
  EXPECT_EQ(out.read()[0], -65504);
}

}  // namespace
}  // namespace cubist::test
