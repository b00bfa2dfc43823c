#include "math/reference.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <numbers>
#include <random>

#include "math/numbers.hpp"

namespace cubist::test {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

struct Limits {
  explicit Limits(Element element) : is_f64(element == Element::f64) {}

  bool is_f64;
  int digits = is_f64 ? 53 : 24;
  int max_exponent = is_f64 ? 1023 : 127;
  int least_exponent = 2 - max_exponent - digits;  ///< Of the smallest subnormal.
};

class Random {
 public:
  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(engine_);
  }
  double sign() { return between(0, 1) < 0.5 ? -1 : 1; }
  /// Of either sign, with every exponent between the two as likely.
  double magnitude(int low, int high) { return sign() * std::exp2(between(low, high)); }

 private:
  std::mt19937_64 engine_{1};
};

std::vector<double> boundaries(Limits limits) {
  std::vector<double> places{0.75, 2.5, 3.92, 5.92, 6, 10.05, 27.2, 35.04, 171.62, pi / 4};
  for (int exponent = limits.least_exponent; exponent <= limits.max_exponent; ++exponent) {
    if (std::abs(exponent) <= 64 || exponent % 8 == 0) places.push_back(std::ldexp(1.0, exponent));
  }
  for (int k = 1; k <= 12; ++k) {
    places.insert(places.end(), {k + 0.5, k * ln2 / 2, k * pi / 2, std::pow(10.0, k),
                                 std::ldexp(std::numbers::sqrt2, k - 6)});
  }
  for (const int end : {limits.max_exponent, -limits.least_exponent}) {
    for (int k = end - 1; k <= end + 2; ++k) {
      places.insert(places.end(), {k * 1.0, k + 0.5, k * ln2, (k + 0.5) * ln2});
    }
  }
  // The floats that come closest to a multiple of pi / 2.
  places.push_back(limits.is_f64 ? std::ldexp(6381956970095103.0, 797) : std::ldexp(16367173, 72));
  return places;
}

/// Second arguments that make a binary function work hardest.
double partner(const Function& function, Limits limits, double x, Random& random) {
  if (function.name == "pow") {
    const double y =
        random.between(limits.least_exponent - 2, limits.max_exponent + 2) / std::log2(std::abs(x));
    return x < 0 ? std::rint(y) : y;
  }
  const double ratio = std::abs(random.magnitude(-4, limits.digits + 4));
  // Whole and half quotients are the ties of the remainders.
  return x / (random.sign() > 0 ? std::ceil(2 * ratio) / 2 : -ratio);
}

}  // namespace

Arguments special_arguments(Element element) {
  const double largest = stepped(element, infinity, -1);
  const double normal = std::ldexp(1.0, 1 - Limits(element).max_exponent);
  std::vector<double> values{not_a_number};
  for (const double value : {0.0, stepped(element, 0, 1), stepped(element, 0, 3), normal, 0.5, 1.0,
                             1.5, 2.0, 3.0, 7.0, 1e30, largest, infinity}) {
    values.insert(values.end(), {value, -value});
  }
  Arguments arguments{element};
  for (const double x : values) {
    for (const double y : values) arguments.add(x, y);
  }
  return arguments;
}

Arguments usual_arguments(const Function& function, Element element, std::size_t count) {
  Random random;
  Arguments arguments{element};
  const auto [low, high] = function.usual;
  while (arguments.x.size() < count) {
    const double x = random.between(low, high);
    arguments.add(x, random.between(low, high));
  }
  return arguments;
}

Arguments probing_arguments(const Function& function, Element element, std::size_t random_count) {
  const Limits limits(element);
  Random random;
  Arguments arguments = special_arguments(element);
  const auto add = [&](double x) {
    arguments.add(x, partner(function, limits, rounded(element, x), random));
  };
  const auto any_float = [&] {
    return random.magnitude(limits.least_exponent, limits.max_exponent + 1);
  };
  for (const double place : boundaries(limits)) {
    for (const int steps : {-1, 0, 1}) {
      add(stepped(element, place, steps));
      add(stepped(element, -place, steps));
    }
  }
  const auto [low, high] = function.usual;
  constexpr std::size_t kinds = 8;
  for (std::size_t k = 0; k < random_count; k += kinds) {
    const double usual = random.between(low, high);
    arguments.add(usual, random.between(low, high));
    const double wild = any_float();
    arguments.add(wild, any_float());
    add(any_float());
    add(random.between(low, high));
    add(random.magnitude(-12, 10));
    add(random.between(-1.5, 1.5));
    add(1 + random.magnitude(-limits.digits, 0));
    add(std::rint(random.magnitude(0, 32)) * (pi / 2));
  }
  return arguments;
}

std::vector<long double> reference_results(const Function& function, const Arguments& arguments) {
  MPFR_DECL_INIT(x, 64);
  MPFR_DECL_INIT(y, 64);
  MPFR_DECL_INIT(result, 64);
  std::vector<long double> results;
  for (std::size_t k = 0; k < arguments.x.size(); ++k) {
    mpfr_set_d(x, arguments.x[k], MPFR_RNDN);
    mpfr_set_d(y, arguments.y[k], MPFR_RNDN);
    function.reference(result, x, y);
    results.push_back(mpfr_get_ld(result, MPFR_RNDN));
  }
  return results;
}

double ulp_error(Element element, double result, long double exact, long double floor) {
  if (std::isnan(result) || std::isnan(exact)) {
    return std::isnan(result) == std::isnan(exact) ? 0 : infinity;
  }
  const Limits limits(element);
  const long double overflow = std::ldexp(1.0L, limits.max_exponent + 1);
  const long double distance = std::abs(std::clamp<long double>(result, -overflow, overflow) -
                                        std::clamp(exact, -overflow, overflow));
  const int exponent = std::clamp(std::ilogb(std::max(std::abs(exact), floor)),
                                  1 - limits.max_exponent, limits.max_exponent);
  return static_cast<double>(std::ldexp(distance, limits.digits - 1 - exponent));
}

void measure_every_function(const Device& device, std::size_t usual_count, Measure measure) {
  const std::size_t asked = setting("CUBIST_MATH_SAMPLES", 0);
  const std::size_t count = asked != 0 ? asked : usual_count;
  for (const std::size_t position : every_function()) {
    const double in_f32 = measure(device, position, Element::f32, count);
    const double in_f64 = measure(device, position, Element::f64, count);
    if (asked == 0) continue;
    std::cout << std::fixed << std::setprecision(2) << "| `" << functions()[position].name << "` | "
              << in_f32 << " | " << in_f64 << " |\n";
  }
}

}  // namespace cubist::test
