// Estimates and approximations give no NaN where a GPU's instructions give a number.

#include <bit>
#include <cmath>

#include "math/numbers.hpp"
#include "math/reference.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

using Expression = std::function<F32(const F32& x)>;

/// In a loop and for a whole plane, where `cpu` uses its estimates.
float under(const Device& device, FastMathRules rules, float x, const Expression& expression) {
  const Ints found = run(device, {.in = Ints(64, std::bit_cast<int>(x)), .grid = {.units = 64}}, 64,
                         [&](Input in, Output out) {
                           const FastMath fast(rules);
                           for (const Index k : range(unit_pos(), in.size(), 64))
                             out[k] = bit_cast<I32>(expression(bit_cast<F32>(in[k])));
                         });
  return std::bit_cast<float>(found.back());
}

DEVICE_TEST(FastMath, DivisionsAndRootsKeepZeroAndInfinity) {
  // Only on `cpu` is this promised under `assume_finite` too.
  const FastMathRules rules{true, device.properties().target.backend == "cpu", true, true, true};
  const auto of = [&](float x, const Expression& expression) {
    return under(device, rules, x, expression);
  };
  EXPECT_NEAR(of(-100, [](const F32& x) { return x / (1 + exp(-x)); }), 0, 1e-30);
  EXPECT_EQ(of(0, [](const F32& x) { return rsqrt(x); }), INFINITY);
  EXPECT_EQ(of(INFINITY, [](const F32& x) { return rsqrt(x); }), 0);
  EXPECT_EQ(of(1e20F, [](const F32& x) { return rsqrt((x * x) + 0.01F); }), 0);
  EXPECT_FLOAT_EQ(of(3, [](const F32& x) { return rsqrt((x * x) + 1); }), 1 / std::sqrt(10.0F));
  EXPECT_EQ(of(0, [](const F32& x) { return -3 / sqrt(x); }), -INFINITY);
  EXPECT_EQ(of(0, [](const F32& x) { return 1 / x; }), INFINITY);
  EXPECT_EQ(of(0, [](const F32& x) { return sqrt(x); }), 0);
  EXPECT_EQ(of(INFINITY, [](const F32& x) { return sqrt(x); }), INFINITY);
  EXPECT_EQ(of(INFINITY, [](const F32& x) { return x / min(x, 2); }), INFINITY);
  EXPECT_GT(of(1e-40F, [](const F32& x) { return rsqrt(x); }), 1e19);
  EXPECT_GT(of(1e-40F, [](const F32& x) { return 1 / x; }), 1e38);
  EXPECT_TRUE(std::isnan(under(device, {.reciprocal = true, .approximate = true}, -1,
                               [](const F32& x) { return rsqrt(x); })));
  EXPECT_FLOAT_EQ(of(3, [](const F32& x) { return 7 / x; }), 7.0F / 3);
}

DEVICE_TEST(FastMath, FunctionsOfFiniteNumbersAreNanOnlyWhereTheyMustBe) {
  if (device.properties().target.backend != "cpu") GTEST_SKIP() << "only cpu promises this";
  Arguments arguments{Element::f32};
  for (const double x : {0.0, 1e-40, 1e-30, 0.5, 1.0, 100.0, 1e9, 1e20, 3e38}) {
    for (const double y : {0.0, -1.0, 1e-30, 3e38}) {
      arguments.add(x, y);
      arguments.add(-x, y);
    }
  }
  const auto strict = evaluate(device, every_function(), arguments);
  const auto fast = evaluate(device, every_function(), arguments, {.rules = Rules::fast});
  for (std::size_t f = 0; f < strict.size(); ++f) {
    for (std::size_t k = 0; k < arguments.x.size(); ++k) {
      EXPECT_TRUE(std::isnan(strict[f][k]) || !std::isnan(fast[f][k]))
          << functions()[f].name << "(" << arguments.x[k] << ", " << arguments.y[k] << ")";
    }
  }
}

DEVICE_TEST(FastMath, OneRuleThatIsNamedLeavesTheOthers) {
  const auto of = [&](float x, const Expression& expression) {
    return under(device, {.approximate = true}, x, expression);
  };
  EXPECT_EQ(of(3.3F, [](const F32& x) { return (x + 12582912) - 12582912; }), 3);
  EXPECT_TRUE(std::isnan(of(INFINITY, [](const F32& x) { return x - x; })));
  EXPECT_FALSE(std::signbit(of(-0.0F, [](const F32& x) { return x + 0; })));
}

}  // namespace
}  // namespace cubist::test
