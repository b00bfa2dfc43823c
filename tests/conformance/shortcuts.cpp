// Kernels for which a backend takes a quicker way than the general one.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "support/every_device.hpp"
#include "support/exact.hpp"

namespace cubist::test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

DEVICE_TEST(Shortcuts, RoundedFloatsSaturateToNarrowIntegers) {
  const std::vector<float> values{0.5F,      1.5F,          -0.5F,         -2.5F,   126.5F,
                                  127.5F,    -128.6F,       254.5F,        255.5F,  32767.5F,
                                  -32769.0F, 65534.6F,      -65536.0F,     0x1p30F, infinity,
                                  -infinity, std::nanf(""), -std::nanf("")};
  Ints in;
  Ints expected;
  for (const float value : values) {
    in.push_back(bits(value));
    for (const auto& [low, high] :
         {std::pair{0.0F, 255.0F}, {-128, 127}, {0, 65535}, {-32768, 32767}}) {
      expected.push_back(
          std::isnan(value) ? 0 : static_cast<int>(std::clamp(std::nearbyint(value), low, high)));
    }
  }
  expect_outputs(device, {.in = in, .grid = {.units = in.size()}}, expected,
                 [](Input in, Output out) {
                   const F32 whole = rint(real(in[unit_pos()]));
                   const Slice<I32> row = out.subslice(4 * unit_pos(), 4);
                   row[0] = cast<I32>(cast<U8>(whole));
                   row[1] = cast<I32>(cast<I8>(whole));
                   row[2] = cast<I32>(cast<U16>(whole));
                   row[3] = cast<I32>(cast<I16>(whole));
                 });
}

DEVICE_TEST(Shortcuts, SomeLanesOfADivisorAreConstants) {
  expect_in_every_form(device, {bits(21.0F), bits(7.0F)}, {3, 11, 4, 8}, [](Input in, Output out) {
    const F32 x = real(in[0]);
    const F32 y = real(in[1]);
    const Vec<F32, 4> quotient = Vec<F32, 4>(x, x + 1, x + 7, x + 3) / Vec<F32, 4>(y, 2, y, 3);
    for (int k = 0; k < 4; ++k) out[k] = cast<I32>(rint(quotient[k]));
  });
}

// A driver may unroll these loops, and would then see one sum inside the next.
DEVICE_TEST(Shortcuts, ValuesCarriedRoundALoopRoundAtEachStep) {
  if (!device.properties().target.guarantees.strict_arithmetic)
    GTEST_SKIP() << "the device may reassociate";
  expect_in_every_form(device, {bits(3.3F), 1}, {bits(3.0F), bits(3.0F)}, [](Input in, Output out) {
    constexpr float drops_fraction = 0x1.8p23F;
    F32 once = real(in[0]);
    for ([[maybe_unused]] const I32 trip : range(min(max(in[1], 1), 1))) once += drops_fraction;
    out[0] = bits(once - drops_fraction);
    F32 twice = real(in[0]);
    for (const Index trip : range(2))
      twice += select(trip == 0, F32(drops_fraction), -drops_fraction);
    out[1] = bits(twice);
  });
}

// Mesa 22 compiles a long loop again for the values of the uniforms, whose zero must stay hidden.
DEVICE_TEST(FloatRules, HoldInALoopThatAnArgumentBounds) {
  expect_outputs(device, {.in = {0x4022'3DC6}}, {1}, [](Input in, Output out) {
    const auto power = [&](const Index& offset) {
      const F32 x = real(in[0] + cast<I32>(offset));
      return bits(pow(x, x * 20));
    };
    const I32 outside = power(0);
    for (const Index trip : range(in.size())) out[0] = cast<I32>(power(trip) == outside);
  });
}

// Mesa 22 made one wrong instruction of each of these.
DEVICE_TEST(FloatRules, ACopiedSignMayBeOneSideOfAChoice) {
  expect_in_every_form(device, {bits(-2.5F), bits(-3.0F)}, {bits(-7.5F), bits(-9.0F), bits(-2.5F)},
                       [](Input in, Output out) {
                         const F32 x = real(in[0]);
                         const F32 y = real(in[1]);
                         out[0] = bits(select(x < y, x, copysign(x * y, x)));
                         out[1] = bits(select(x > y, copysign(y * y, x), y * y));
                         out[2] = bits(select(x > y, x, copysign(x * y, x)));
                       });
}

void triple_odd_ones(Slice<F16> values) { values[2 * unit_pos() + 1] *= 3; }

DEVICE_TEST(Shortcuts, SingleHalfFloatsLeaveTheirNeighbours) {
  constexpr Exact tiny = 0x1p-24;
  const AnyBuffer values =
      upload(device, Element::f16, {9, 1, 1025, 2, tiny, 3, 30000, 4, -0.0, 5, std::nanf(""), 6});
  launch<triple_odd_ones>(device, {.units = 5}, values.as<half>().subbuffer(1, 10));
  EXPECT_THAT(read(values),
              testing::Pointwise(
                  testing::Truly([](const auto& pair) {
                    return identical(std::get<0>(pair), std::get<1>(pair));
                  }),
                  Exacts{9, 1, 3076, 2, 3 * tiny, 3, infinity, 4, -0.0, 5, std::nanf(""), 6}));
}

}  // namespace
}  // namespace cubist::test
