// What a fast-math scope still promises.

#include <algorithm>
#include <array>
#include <string_view>

#include "math/numbers.hpp"
#include "math/reference.hpp"

namespace cubist::test {
namespace {

/// A bound in ULP of the result, or of `floor` if that is larger.
struct Promise {
  std::string_view name;
  double bound;
  double floor = 0;
};

// These leave room for the errors that NVIDIA documents for its approximate instructions.
constexpr std::array promises{
    Promise{"exp", 32},     Promise{"exp2", 4},    Promise{"log", 4, 1},    Promise{"log2", 4, 1},
    Promise{"log10", 4, 1}, Promise{"pow", 64, 1}, Promise{"sin", 8, 1},    Promise{"cos", 8, 1},
    Promise{"tan", 256, 1}, Promise{"tanh", 8192}, Promise{"lgamma", 4, 1},
};

Promise promise_of(const Function& function) {
  const auto* found = std::ranges::find(promises, function.name, &Promise::name);
  return found != promises.end() ? *found : Promise{function.name, std::max(function.bound, 4.0)};
}

double largest_error(const Device& device, std::size_t position, Element element,
                     std::size_t count) {
  const Function& function = functions()[position];
  const Promise promise = promise_of(function);
  const Arguments arguments = usual_arguments(function, element, count);
  const std::vector<long double> exact = reference_results(function, arguments);
  const std::vector<double> results =
      evaluate(device, {position}, arguments, {.rules = Rules::fast}).front();
  double largest = 0;
  for (std::size_t k = 0; k < count; ++k) {
    if (!std::isfinite(exact[k])) continue;
    largest = std::max(largest, ulp_error(element, results[k], exact[k], promise.floor));
  }
  EXPECT_LE(largest, promise.bound) << function.name << " in " << Type{element}.name();
  return largest;
}

DEVICE_TEST(FastMath, FunctionsKeepTheirLooserBounds) {
  measure_every_function(device, 2000, largest_error);
}

double result_of(const Device& device, const char* name, Rules rules, double x, double y = 0) {
  return evaluate(device, {function_named(name)}, {Element::f32, {x}, {y}}, {.rules = rules})[0][0];
}

DEVICE_TEST(FastMath, ApproximationsAloneKeepInfinitiesAndNan) {
  constexpr Rules rules = Rules::approximate;
  EXPECT_EQ(result_of(device, "exp", rules, -infinity), 0);
  EXPECT_EQ(result_of(device, "exp", rules, 1000), infinity);
  EXPECT_TRUE(std::isnan(result_of(device, "exp", rules, not_a_number)));
  EXPECT_EQ(result_of(device, "log", rules, 0), -infinity);
  EXPECT_TRUE(std::isnan(result_of(device, "log", rules, -1)));
  EXPECT_TRUE(std::isnan(result_of(device, "sin", rules, infinity)));
  EXPECT_TRUE(std::isnan(result_of(device, "pow", rules, -2, 0.5)));
  EXPECT_EQ(result_of(device, "pow", rules, 1, infinity), 1);
}

DEVICE_TEST(FastMath, FiniteResultsSurviveInfiniteSteps) {
  constexpr Rules rules = Rules::fast;
  EXPECT_EQ(result_of(device, "exp", rules, -3e38), 0);
  EXPECT_EQ(result_of(device, "pow", rules, 0, 2), 0);
  EXPECT_EQ(result_of(device, "pow", rules, 0, 0), 1);
  EXPECT_NEAR(result_of(device, "pow", rules, -2, 3), -8, 1e-5);
  EXPECT_EQ(result_of(device, "tanh", rules, 3e38), 1);
}

}  // namespace
}  // namespace cubist::test
