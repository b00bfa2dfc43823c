// Classification, and the functions of cubist/lang/float_parts.hpp, against the host's <cmath>.

#include <algorithm>
#include <array>
#include <iomanip>

#include "math/numbers.hpp"
#include "math/reference.hpp"
#include "support/guarantees.hpp"

namespace cubist::test {
namespace {

constexpr std::array names{"isnan", "isinf",    "isfinite", "signbit",    "ldexp",    "ilogb",
                           "frexp", "exponent", "modf",     "whole part", "nextafter"};

void take_apart(Slice<const Reals> xs, Slice<const Reals> ys, Slice<const Vec<I32>> exponents,
                Slice<Vec<F64>> out) {
  const Index i = absolute_pos();
  if_ (i >= xs.size()) return;
  std::size_t row = 0;
  const auto give = [&](const auto& result) { out[(xs.size() * row++) + i] = cast<F64>(result); };
  const Reals x = xs[i];
  {
    const FastMath fast;  // classes are exact even here
    give(isnan(x));
    give(isinf(x));
    give(isfinite(x));
    give(signbit(x));
  }
  Vec<I32> exponent = exponents[i];
  give(ldexp(x, exponent));
  give(ilogb(x));
  give(frexp(x, exponent));
  give(exponent);
  Reals whole = x;
  give(modf(x, whole));
  give(whole);
  give(nextafter(x, ys[i]));
}

double neighbour(Element element, double from, double toward) {
  if (std::isnan(from) || std::isnan(toward)) return not_a_number;
  if (from == toward) return toward;
  if (from == 0) return std::copysign(stepped(element, 0, 1), toward);
  const double outward = stepped(element, from, 1);
  const bool approaches = from < toward ? outward > from : outward < from;
  return approaches ? outward : stepped(element, from, -1);
}

std::array<double, names.size()> expected_results(Element element, double x, double y, int scale) {
  int exponent = 0;
  const double fraction = std::frexp(x, &exponent);
  double whole = 0;
  const double rest = std::modf(x, &whole);
  const auto number = [](auto value) { return static_cast<double>(value); };
  return {number(std::isnan(x)),
          number(std::isinf(x)),
          number(std::isfinite(x)),
          number(std::signbit(x)),
          rounded(element, std::ldexp(x, scale)),
          number(x == 0 || std::isnan(x) ? INT32_MIN : std::ilogb(x)),
          fraction,
          number(exponent),
          rest,
          whole,
          neighbour(element, x, y)};
}

void expect_parts(const Device& device, Element element, int width) {
  const Arguments wide = probing_arguments(functions()[function_named("fmod")],
                                           element == Element::f64 ? element : Element::f32, 1000);
  Arguments arguments{element};
  std::vector<std::int32_t> scales;
  constexpr std::array steps{0,    1,    -1,    -3,   15,    -24,       127,       -149, 276,
                             -277, 1023, -1074, 2097, -2098, INT32_MAX, INT32_MIN, -140};
  for (std::size_t k = 0; k < wide.x.size() / 2 * 2; ++k) {
    arguments.add(wide.x[k], wide.y[k]);
    scales.push_back(steps.at(k % steps.size()));
  }
  const std::size_t count = scales.size();
  const Buffer<double> out = device.empty<double>(count * names.size());
  launch<take_apart>(device, cover(count),
                     upload_floats(device, element, arguments.x).vectorized(width),
                     upload_floats(device, element, arguments.y).vectorized(width),
                     device.upload(scales).vectorized(width), out.vectorized(width));
  const std::vector<double> results = out.read();
  for (std::size_t i = 0; i < count; ++i) {
    const auto expected = expected_results(element, arguments.x[i], arguments.y[i], scales[i]);
    for (std::size_t k = 0; k < names.size(); ++k) {
      const bool reads_bits = k < 4;
      if (!reads_bits &&
          may_flush(device, element, {arguments.x[i], arguments.y[i], expected.at(k)}))
        continue;
      ASSERT_PRED2(identical, results[(k * count) + i], expected.at(k))
          << std::setprecision(17) << Type{element}.name() << ' ' << names.at(k) << " of "
          << arguments.x[i] << ", " << arguments.y[i] << ", " << scales[i];
    }
  }
}

DEVICE_TEST(FloatParts, AgreeWithTheHost) {
  for (const Element element : {Element::f16, Element::bf16, Element::f32, Element::f64}) {
    expect_parts(device, element, 1);
    expect_parts(device, element, 2);
  }
}

void classify(Slice<const Float> in, Slice<I32> out) {
  out[unit_pos()] = (10 * fpclassify(in[unit_pos()])) + cast<I32>(isnormal(in[unit_pos()]));
}

DEVICE_TEST(FloatParts, ClassesAreThoseOfTheValuesOwnType) {
  for (const auto& [element, least] :
       {std::pair{Element::f16, 0x1p-14}, {Element::f32, 0x1p-126}}) {
    const Buffer<int> out = device.empty<int>(6);
    launch<classify>(device, {.units = 6},
                     upload_floats(device, element,
                                   std::vector<double>{-0.0, least / 2, -least, 3, -INFINITY, NAN}),
                     out);
    EXPECT_THAT(out.read(),
                testing::ElementsAre(10 * FP_ZERO, 10 * FP_SUBNORMAL, (10 * FP_NORMAL) + 1,
                                     (10 * FP_NORMAL) + 1, 10 * FP_INFINITE, 10 * FP_NAN));
  }
}

void round_and_measure(Slice<const F32> in, Slice<I64> out) {
  out[0] = lround(in[0]);
  out[1] = lrint(in[0]);
  out[2] = lround(hypot(in[1], in[2], 12e30) * 1e-29);
  out[3] = lround(hypot(3, 4, in[3]) * 10);
}

DEVICE_TEST(FloatParts, RoundToIntegersAndMeasureThreeAxes) {
  if (!device.properties().target.supports.int64) GTEST_SKIP() << "the device has no int64";
  const Buffer<std::int64_t> out = device.empty<std::int64_t>(4);
  launch<round_and_measure>(device, {}, device.upload({-2.5F, 3e30F, 4e30F, 12.0F}), out);
  EXPECT_THAT(out.read(), testing::ElementsAre(-3, -2, 130, 130));
}

void interpolate(Slice<const F32> in, Slice<F32> out) {
  for (const int k : unroll(4)) out[k] = lerp(in[0], in[1], in[2 + k]);
  out[4] = lerp(2, 4, in[4]);
  out[5] = scalbn(in[4], 3);
  out[6] = nextafter(in[3], 2);
}

DEVICE_TEST(FloatParts, LerpMeetsItsEndsAndHostNumbersMixIn) {
  const Buffer<float> out = device.empty<float>(7);
  launch<interpolate>(device, {}, device.upload({1e8F, 1.0F, 0.0F, 1.0F, 0.25F, 2.0F}), out);
  EXPECT_THAT(out.read(), testing::ElementsAre(1e8F, 1, 7.5e7F, -1e8F, 2.5F, 2, 1 + 0x1p-23F));
}

}  // namespace
}  // namespace cubist::test
