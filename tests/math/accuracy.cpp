// Every float function against MPFR. docs/math.md says how to print the tables.

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <map>
#include <utility>

#include "math/numbers.hpp"
#include "math/reference.hpp"
#include "support/guarantees.hpp"

namespace cubist::test {
namespace {

struct Cases {
  Arguments arguments;
  std::vector<long double> exact;
};

/// MPFR is the slow part, so the devices share its results.
const Cases& cases_for(std::size_t position, Element element, std::size_t count) {
  static std::map<std::pair<std::size_t, Element>, Cases> known;
  const auto [entry, is_new] = known.try_emplace({position, element});
  if (is_new) {
    const Function& function = functions()[position];
    entry->second.arguments = probing_arguments(function, element, count);
    entry->second.exact = reference_results(function, entry->second.arguments);
  }
  return entry->second;
}

bool is_special(double x) { return x == 0 || !std::isfinite(x); }

/// Infinite for a wrong sign, and for one of C's special cases that is not met exactly.
double error_of(const Function& function, const Cases& cases, std::size_t k, double result) {
  const Element element = cases.arguments.element;
  const double x = cases.arguments.x[k];
  const long double exact = cases.exact[k];
  const bool any_zero_will_do = function.name == "fmin" || function.name == "fmax";
  if (!std::isnan(exact) && std::signbit(result) != std::signbit(exact) &&
      !(any_zero_will_do && exact == 0)) {
    return infinity;
  }
  const bool special = is_special(x) || (function.binary && is_special(cases.arguments.y[k])) ||
                       exact == 0 || std::isinf(exact);
  if (special && rounded(element, static_cast<double>(exact)) == exact && result != exact) {
    return infinity;
  }
  // Between its negative poles lgamma crosses zero, and there its bound is an absolute one.
  return ulp_error(element, result, exact, function.name == "lgamma" && x < -2 ? 1 : 0);
}

double bound_on(const Device& device, const Function& function) {
  return function.name == "sqrt" && !device.properties().target.guarantees.exact_division
             ? 3
             : function.bound;
}

double largest_error(const Device& device, std::size_t position, Element element,
                     std::size_t count) {
  const Function& function = functions()[position];
  const Cases& cases = cases_for(position, element, count);
  const std::vector<double> results = evaluate(device, {position}, cases.arguments).front();
  std::vector<double> errors;
  for (std::size_t k = 0; k < results.size(); ++k) {
    const double y = function.binary ? cases.arguments.y[k] : 0;
    const bool is_left_out = may_flush(device, element, {cases.arguments.x[k], y, cases.exact[k]});
    errors.push_back(is_left_out ? 0 : error_of(function, cases, k, results[k]));
  }
  const auto worst = static_cast<std::size_t>(std::ranges::max_element(errors) - errors.begin());
  EXPECT_LE(errors[worst], bound_on(device, function))
      << std::setprecision(17) << Type{element}.name() << ' ' << function.name << '('
      << cases.arguments.x[worst] << ", " << cases.arguments.y[worst] << ") gave " << results[worst]
      << " for " << cases.exact[worst];
  return errors[worst];
}

DEVICE_TEST(Accuracy, EveryFunctionMeetsItsBound) {
  measure_every_function(device, 8000, largest_error);
}

/// Each unit walks its share of the F32 values, and keeps the one that is furthest from F64's
/// result.
void sweep(Comptime<std::size_t> position, U32 stride, U32 trips, Slice<F64> errors,
           Slice<F32> places) {
  const Function& function = functions()[position];
  const U32 unit = cast<U32>(absolute_pos());
  const U32 units = cast<U32>(errors.size());
  F64 largest;
  F32 place;
  for (const U32 trip : range(trips)) {
    const F32 x = bit_cast<F32>(((trip * units) + unit) * stride);
    const auto in = [&](Element element) {
      const Reals argument({element, 1}, cast<Float>(Type{element}, x));
      return clamp(cast<F64>(function.record(argument, argument)[0]), -0x1p128, 0x1p128);
    };
    const F64 result = in(Element::f32);
    const F64 exact = in(Element::f64);
    const F64 floor = select(x < -2, function.name == "lgamma" ? 1 : 0x1p-126, 0x1p-126);
    const F64 binade = bit_cast<F64>(bit_cast<U64>(exact) & 0x7FF0'0000'0000'0000U);
    F64 error = select(isnan(result) != isnan(exact), infinity,
                       abs(result - exact) * 0x1p23 / clamp(binade, floor, 0x1p127));
    if (!target().guarantees.f32_subnormals) {
      const auto is_tiny = [](const F64& value) { return abs(value) < 0x1p-126; };
      error = select(is_tiny(cast<F64>(x)) | is_tiny(exact), 0, error);
    }
    place = select(error > largest, x, place);
    largest = fmax(largest, error);
  }
  errors[unit] = largest;
  places[unit] = place;
}

// F64 is held to MPFR above, and is close enough to exact to judge F32 at the device's own speed.
DEVICE_TEST(Accuracy, SweepOfF32) {
  if (is_interpreter(device)) GTEST_SKIP() << "too long for an interpreter";
  const std::size_t asked = setting("CUBIST_MATH_STRIDE", 0);
  const auto stride = static_cast<std::uint32_t>(asked != 0 ? asked : 1021);
  constexpr std::uint32_t units = 1U << 16U;
  const Buffer<double> errors = device.empty<double>(units);
  const Buffer<float> places = device.empty<float>(units);
  for (const std::size_t position : every_function()) {
    const Function& function = functions()[position];
    if (function.binary) continue;
    launch<sweep>(device, cover(units), position, stride, (UINT32_MAX / units / stride) + 1, errors,
                  places);
    const std::vector<double> found = errors.read();
    const auto worst = std::ranges::max_element(found);
    EXPECT_LE(*worst, bound_on(device, function))
        << function.name << " at " << std::setprecision(9)
        << places.read()[static_cast<std::size_t>(worst - found.begin())];
    if (asked == 0) continue;
    std::cout << std::fixed << std::setprecision(2) << "| `" << function.name << "` | " << *worst
              << " |\n";
  }
}

/// Results that users compare with `==`.
DEVICE_TEST(Accuracy, WholeResultsAreExact) {
  for (const Element element : {Element::f32, Element::f64}) {
    const auto expect = [&](const char* name, const Arguments& arguments,
                            const std::vector<double>& expected) {
      EXPECT_EQ(evaluate(device, {function_named(name)}, arguments).front(), expected)
          << name << " in " << Type{element}.name();
    };
    const auto inverts = [&](const char* name, int low, int high, double (*power)(double)) {
      Arguments arguments{element};
      std::vector<double> expected;
      for (int k = low; k <= high; ++k) {
        arguments.add(power(k));
        expected.push_back(k);
      }
      expect(name, arguments, expected);
    };
    const int least = may_flush(device, element, {0x1p-149}) ? -126 : -149;
    inverts("log2", least, 127, [](double k) { return std::exp2(k); });
    inverts("log10", 0, element == Element::f64 ? 22 : 10,
            [](double k) { return std::pow(10, k); });
    inverts("cbrt", -255, 255, [](double k) { return k * k * k; });

    Arguments powers{element};
    std::vector<double> expected;
    for (int base = -20; base <= 20; ++base) {
      for (int exponent = 0; exponent <= 24 && std::pow(std::abs(base), exponent) < 0x1p24;
           ++exponent) {
        powers.add(base, exponent);
        expected.push_back(std::pow(base, exponent));
      }
    }
    expect("pow", powers, expected);
    expect("hypot", {element, {3, 5, 20}, {4, 12, 21}}, {5, 13, 29});
    expect("exp2", {element, {1.0 * least, -1, 10, 127}, {0, 0, 0, 0}},
           {std::exp2(least), 0.5, 1024, 0x1p127});
    expect("tgamma", {element, {1, 2, 3, 4, 5, 6, 7}, {0, 0, 0, 0, 0, 0, 0}},
           {1, 1, 2, 6, 24, 120, 720});
  }
}

}  // namespace
}  // namespace cubist::test
