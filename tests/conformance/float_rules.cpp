// What a compiler may and may not do to float arithmetic.

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <random>

#include "support/every_device.hpp"
#include "support/guarantees.hpp"

namespace cubist::test {
namespace {

// The square of this is 1 + 2^-11 + 2^-24, whose last term only a fused operation keeps.
constexpr float just_above_one = 1 + 0x1p-12F;
constexpr float rounded_square = 1 + 0x1p-11F;

DEVICE_TEST(FloatRules, FmaRoundsOnce) {
  expect_in_every_form(device, {bits(just_above_one), bits(-rounded_square)},
                       {bits(0x1p-24F), bits(0x1p-24F), bits(0x1p-60F)}, [](Input in, Output out) {
                         const F32 x = real(in[0]);
                         out[0] = bits(fma(x, x, real(in[1])));
                         const StrictMath strict;
                         out[1] = bits(fma(x, x, real(in[1])));
                         const F64 y = cast<F64>(x) + (0x1p-30 - 0x1p-12);
                         out[2] = bits(cast<F32>(fma(y, y, -(y * y))));
                       });
}

DEVICE_TEST(FloatRules, SubnormalsAreKept) {
  const Guarantees& guarantees = device.properties().target.guarantees;
  if (!guarantees.f32_subnormals || !guarantees.f64_subnormals)
    GTEST_SKIP() << "the device may flush subnormals, so other tests leave them out too";
  expect_in_every_form(device, {3, 2}, {6, 6}, [](Input in, Output out) {
    out[0] = bits(real(in[0]) * cast<F32>(in[1]));
    out[1] = cast<I32>(bit_cast<I64>(bit_cast<F64>(cast<I64>(in[0])) * cast<F64>(in[1])));
  });
}

/// Over random bits, and divisors just below a power of two.
template <class Real, class Bits>
void expect_exact_division(const Device& device) {
  constexpr std::size_t count = 1 << 14;
  std::mt19937_64 random(sizeof(Real));
  std::vector<Real> a(count);
  std::vector<Real> b(count);
  for (std::size_t k = 0; k < count; ++k) {
    a[k] = k % 8 == 0 ? 1 : std::bit_cast<Real>(static_cast<Bits>(random()));
    b[k] = std::bit_cast<Real>(static_cast<Bits>(random()));
    if (k % 16 == 0) b[k] = std::nextafter(std::exp2(std::logb(b[k])), Real{0});
    // A quotient that is barely subnormal is the easiest to round twice.
    if (k % 16 == 1)
      a[k] = std::ldexp(a[k], std::numeric_limits<Real>::min_exponent - 3 +
                                  std::clamp(std::ilogb(b[k]), -2000, 2000) -
                                  std::clamp(std::ilogb(a[k]), -2000, 2000));
  }
  const Buffer<Real> results = device.empty<Real>(2 * count);
  run_on(device, {.grid = cover(count)}, {device.upload(a), device.upload(b), results}, 1,
         [](const NumberSlices& slices) {
           const Index k = absolute_pos();
           slices[2][2 * k] = slices[0][k] / slices[1][k];
           slices[2][(2 * k) + 1] = sqrt(abs(cast<Float>(slices[1].element_type(), slices[1][k])));
         });
  const std::vector<Real> found = results.read();
  Mismatches wrong(type_of<Real>.name());
  for (std::size_t k = 0; k < 2 * count; ++k) {
    const Real expected = k % 2 == 0 ? a[k / 2] / b[k / 2] : std::sqrt(std::abs(b[k / 2]));
    if (identical(found[k], expected) ||
        may_flush(device, type_of<Real>.element, {a[k / 2], b[k / 2], expected}))
      continue;
    wrong.add((k % 2 == 0 ? spell(a[k / 2]) + " / " : "the root of ") + spell(b[k / 2]), found[k],
              expected);
  }
}

DEVICE_TEST(FloatRules, DivisionIsExact) {
  if (!device.properties().target.guarantees.exact_division)
    GTEST_SKIP() << "the device divides within 3 ULP, which other tests allow";
  expect_exact_division<float, std::uint32_t>(device);
  expect_exact_division<double, std::uint64_t>(device);
}

DEVICE_TEST(FloatRules, StrictScopesDoNotFuse) {
  expect_in_every_form(
      device, {bits(just_above_one), bits(-rounded_square)}, Ints(5, 0), [](Input in, Output out) {
        const FastMath outer;
        const StrictMath strict;
        const F32 x = real(in[0]);
        const F32 c = real(in[1]);
        out[0] = bits((x * x) + c);
        out[1] = bits(-c - (x * x));
        const Vec<F32, 4> v = x;
        out[2] = bits(((v * v) + c)[3]);
        const F64 y = cast<F64>(x) + (0x1p-30 - 0x1p-12);
        out[3] = bits(cast<F32>((y * y) - (1 + 0x1p-29)));
        F32 sum = c;
        for ([[maybe_unused]] const I32 k : range(in[0] - bits(just_above_one) + 1)) sum += x * x;
        out[4] = bits(sum);
      });
}

DEVICE_TEST(FloatRules, AddingZeroSettlesTheSignOfAZeroFromMinOrMax) {
  expect_in_every_form(device, {0, bits(-0.0F)}, {0, 0, 0, 0}, [](Input in, Output out) {
    const StrictMath strict;
    out[0] = bit_cast<I32>(max(0, -cast<F32>(in[0])) + 0);
    out[1] = bit_cast<I32>(min(min(real(in[1]), 3e38F) + 0, 0) + 0);
    out[2] = bit_cast<I32>(max(real(in[1]), cast<F32>(in[0])) + 0);
    out[3] = bit_cast<I32>(clamp(real(in[1]), 0, 1) + 0);
  });
}

DEVICE_TEST(FloatRules, NothingIsRewritten) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  expect_in_every_form(
      device, {bits(infinity), bits(-1.0F), bits(-0.0F), bits(3.3F), bits(5.0F), bits(3e38F)},
      {1, 1, 1, bits(-0.0F), 0, 0, bits(3.0F), bits(5.0F / 3), bits(infinity)},
      [](Input in, Output out) {
        // The rules hold again once a fast scope has ended.
        {
          const FastMath ended;
        }
        const F32 huge = real(in[0]);
        const F32& same = huge;
        out[0] = cast<I32>(isnan(huge * 0));
        out[1] = cast<I32>(isnan(huge - same));
        out[2] = cast<I32>(isnan(huge / same));
        out[3] = bits(real(in[1]) * 0);
        out[4] = bits(real(in[2]) + 0);
        out[5] = bits(0 - (real(in[2]) + 0));
        out[6] = bits((real(in[3]) + 12582912) - 12582912);
        out[7] = bits(real(in[4]) / 3);
        out[8] = bits(real(in[5]) * 2 / 2);
      });
}

/// `find_zero` gives 0 in the first unit, in a way that a driver may see through.
void expect_rules_for_zero(const Device& device, const std::function<F32()>& find_zero) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  expect_outputs(device, {.in = {bits(-1.0F), bits(-0.0F), bits(infinity)}, .grid = {.units = 2}},
                 {bits(-infinity), 1, bits(-0.0F), 1, bits(-0.0F), 1, 1, 0, 0, 1},
                 [&](Input in, Output out) {
                   const StrictMath strict;
                   if_ (unit_pos() == 0) {
                     const F32 zero = find_zero();
                     out[0] = bits(real(in[0]) / zero);
                     out[1] = cast<I32>(isnan(real(in[1]) / zero));
                     out[2] = bits(zero / real(in[0]));
                     out[3] = cast<I32>(isnan(zero / real(in[1])));
                     out[4] = bits(zero * real(in[0]));
                     out[5] = cast<I32>(isnan(real(in[2]) * zero));
                     out[6] = cast<I32>(isnan(fma(zero, real(in[2]), real(in[0]))));
                     out[7] = bits(real(in[1]) + zero);
                     out[8] = bits(zero - abs(real(in[1])));
                     out[9] = cast<I32>(isnan(cast<F64>(real(in[1])) / cast<F64>(zero)));
                   }
                 });
}

DEVICE_TEST(FloatRules, AZeroFromABranchOnThePositionIsNotFolded) {
  expect_rules_for_zero(device, [] { return cast<F32>(cast<I32>(unit_pos())); });
  expect_rules_for_zero(device, [] { return real(cast<I32>(unit_pos())); });
}

DEVICE_TEST(FloatRules, AShuffledZeroIsNotFolded) {
  expect_rules_for_zero(device, [] { return plane_shuffle_up(F32(0), 0); });
  expect_rules_for_zero(device, [] { return real(plane_shuffle_up(I32(0), 0)); });
}

DEVICE_TEST(FloatRules, AChosenZeroIsNotFolded) {
  expect_rules_for_zero(device, [] { return select(unit_pos() == 0, F32(0), F32(3)); });
  expect_rules_for_zero(device, [] { return select(cast<F32>(unit_pos()) == 0, F32(0), F32(3)); });
  expect_rules_for_zero(device, [] { return cast<F32>(select(unit_pos() == 0, I32(0), I32(3))); });
  expect_rules_for_zero(device, [] {
    Vec<F32, 4> lanes = 3;
    lanes[unit_pos()] = 0;
    return F32(lanes[0]);
  });
}

DEVICE_TEST(FloatRules, AZeroFromAnArrayIsNotFolded) {
  expect_rules_for_zero(device, [] { return F32(constants<F32>({0.0F, 3.0F})[unit_pos()]); });
  expect_rules_for_zero(device, [] { return cast<F32>(constants<I32>({0, 3})[unit_pos()]); });
  expect_rules_for_zero(device, [] {
    const Slice<F32> own = local<F32>(2);
    own[1 - unit_pos()] = 3;
    return F32(own[unit_pos()]);
  });
  expect_rules_for_zero(device, [] {
    const Slice<F32> staged = shared<F32>(2);
    staged[unit_pos()] = 0;
    return F32(staged[0]);
  });
  expect_rules_for_zero(device, [] {
    const Slice<I32> staged = shared<I32>(2);
    staged[unit_pos()] = 0;
    return cast<F32>(staged[0]);
  });
}

DEVICE_TEST(FloatRules, TheZeroOfAReadOutOfRangeIsNotFolded) {
  expect_rules_for_zero(device, [] {
    const Slice<F32> staged = shared<F32>(2);
    staged[unit_pos()] = 3;
    return F32(staged[unit_pos() - 1]);
  });
}

DEVICE_TEST(FloatRules, TheFirstTripOfALoopIsNotFolded) {
  const Ints in{bits(std::numeric_limits<float>::infinity()), bits(-0.0F)};
  expect_outputs(device, {.in = in}, {1, 0, 0, 0, 0, 0}, [](Input given, Output out) {
    const StrictMath strict;
    F32 total;
    for (const Index k : range(3)) {
      out[k] = cast<I32>(isnan(cast<F32>(k) * real(given[0])));
      total += real(given[1]);
      out[3 + k] = bits(total);
    }
  });
}

DEVICE_TEST(FloatRules, AChoiceOfLiteralsKeepsTheSignOfZero) {
  expect_in_every_form(device, {7}, {0, 0, bits(-0.0F), bits(-0.0F), 0}, [](Input in, Output out) {
    out[0] = bits(select(in[0] != 1, F32(0), F32(-1)));
    out[1] = bits(cast<F32>(select(cast<F64>(in[0]) != 1, F64(0), F64(-1))));
    out[2] = bits(select(in[0] == 1, F32(1), F32(-0.0)));
    out[3] = bits(cast<F32>(select(in[0] == 1, F64(1), F64(-0.0))));
    Vec<F32, 4> lanes = -1;
    lanes[in[0] - 4] = 0;
    out[4] = bits(lanes[3]);
  });
}

DEVICE_TEST(FloatRules, FastMathKeepsExactResults) {
  expect_in_every_form(device, {3, 8}, {35, 3}, [](Input in, Output out) {
    const FastMath fast;
    const F32 a = cast<F32>(in[0]);
    const F32 b = cast<F32>(in[1]);
    out[0] = cast<I32>((a * b) + a + b);
    out[1] = cast<I32>(rint(sqrt(a * a * b) / sqrt(b)));
  });
}

DEVICE_TEST(FloatRules, FastMathRelaxesOnlyTheRulesNamed) {
  expect_in_every_form(
      device, {bits(3.3F), bits(std::numeric_limits<float>::infinity())}, {bits(3.0F), 1},
      [](Input in, Output out) {
        const FastMath fast({.ignore_zero_sign = true, .reciprocal = true, .approximate = true});
        out[0] = bits((real(in[0]) + 12582912) - 12582912);
        out[1] = cast<I32>(isnan(real(in[1]) * 0));
      });
}

DEVICE_TEST(FloatRules, LiteralsKeepEveryDigit) {
  const auto pi = std::bit_cast<std::int64_t>(std::numbers::pi);
  expect_outputs(device, {},
                 {bits(0.1F), static_cast<int>(pi), static_cast<int>(pi >> 32), 1, 0x3C01,
                  bits(0x1.000002p62F)},
                 [](Input /*in*/, Output out) {
                   out[0] = bits(F32(0.1));
                   const auto words = bit_cast<Vec<I32, 2>>(F64(std::numbers::pi));
                   out[1] = words[0];
                   out[2] = words[1];
                   out[3] = bits(F32(std::numeric_limits<float>::denorm_min()));
                   // Just past a tie, which a detour through float or double would land on.
                   out[4] = cast<I32>(bit_cast<U16>(F16(1 + 0x1p-11 + 0x1p-40)));
                   out[5] = bits(F32((std::int64_t{1} << 62) + (std::int64_t{1} << 38) + 1));
                 });
}

std::vector<Numbers> inexact_functions(const Numbers& a, const Numbers& b) {
  return {exp(a),  exp2(a),  expm1(a), log(a),      log2(a),      log10(a),  log1p(a),
          logb(a), sin(a),   cos(a),   tan(a),      asin(a),      acos(a),   atan(a),
          sinh(a), cosh(a),  tanh(a),  asinh(a),    acosh(a),     atanh(a),  erf(a),
          erfc(a), rsqrt(a), cbrt(a),  hypot(a, b), rhypot(a, b), pow(a, b), atan2(a, b)};
}
constexpr std::size_t inexact_function_count = 28;

/// Each function of each of the values, computed in `type`.
Exacts apply_inexact_functions(const Device& device, NumberType type, int width,
                               const Exacts& values) {
  const AnyBuffer results = prefilled(device, type, inexact_function_count * values.size());
  run_on(device, {.grid = {.units = values.size() / width}},
         {upload(device, type, values), upload(device, type, {values.rbegin(), values.rend()}),
          results},
         width, [&](const NumberSlices& buffers) {
           Index place = unit_pos();
           for (const Numbers& result : inexact_functions(cast(type.element, buffers[0][place]),
                                                          cast(type.element, buffers[1][place]))) {
             buffers[2][place] = cast(type.storage, result);
             place += cube_dim();
           }
         });
  return read(results);
}

// The math library's own tests measure F32 and F64. These tie every other type and width to them.
DEVICE_TEST(FloatRules, FunctionsOfOtherTypesAndWidthsFollowTheScalarOnes) {
  const Exacts values{0, 0.25, -0.75, 1, 1.5, -3, 10, std::numeric_limits<Exact>::quiet_NaN()};
  const Exacts singles = apply_inexact_functions(device, Element::f32, 1, values);
  const Exacts doubles = apply_inexact_functions(device, Element::f64, 1, values);
  for (const NumberType type : float_types()) {
    const int width = type.element == type.storage && type.bits() >= 32 ? 2 : 1;
    const Exacts found = apply_inexact_functions(device, type, width, values);
    Mismatches wrong(type.name());
    for (std::size_t k = 0; k < found.size(); ++k) {
      const Exact expected = type.bits() == 64 ? doubles[k] : rounded(type, singles[k]);
      if (identical(found[k], expected)) continue;
      wrong.add("function " + std::to_string(k / values.size()) + " of " +
                    spell(values[k % values.size()]),
                found[k], expected);
    }
  }
}

}  // namespace
}  // namespace cubist::test
