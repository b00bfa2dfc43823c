// fusion [EXPRESSION]: compiles an expression such as "tanh(a * b) + 1" into one kernel, runs it
// on random inputs, and checks the result on the host.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <limits>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "fuse.hpp"

namespace fusion {
namespace {

constexpr std::size_t element_count = 100'003;  // leaves a partial vector and a partial cube

/// A reference result, with an error bound for computing it in floats.
struct Estimate {
  double value;
  double error = 0;

  /// Whether a small change to it makes a small change to any function of it.
  [[nodiscard]] bool is_reliable() const {
    return error == 0 || error < std::min(std::abs(value) / 1000, 0.5);
  }
};

Estimate estimate(const Operation& operation, Estimate a, Estimate b) {
  using Float = std::numeric_limits<float>;
  constexpr double allowed_ulps = 8;
  const double value = operation.on_host(a.value, b.value);
  if (!a.is_reliable() || !b.is_reliable()) return {value, Float::infinity()};
  if (!std::isfinite(value)) return {value};
  double spread = 0;
  for (const double x : {a.value - a.error, a.value + a.error}) {
    for (const double y : {b.value - b.error, b.value + b.error}) {
      spread = std::max(spread, std::abs(operation.on_host(x, y) - value));
    }
  }
  const double ulp = std::max<double>(std::abs(value) * Float::epsilon(), Float::denorm_min());
  return {value, spread + (value == 0 ? 0 : allowed_ulps * ulp)};
}

/// Throws at a wrong element. Returns how many were checked; the others are ill-conditioned.
std::size_t check(const Expression& expression, const std::vector<std::vector<float>>& inputs,
                  const std::vector<float>& results) {
  std::size_t judged = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto leaf = [&](const Step& step) {
      return Estimate{step.kind == Step::Kind::input ? inputs[step.number][i] : step.constant};
    };
    const auto [value, error] = evaluate(expression.steps, leaf, estimate);
    if (std::isinf(error)) continue;
    ++judged;
    const float found = results[i];
    if (std::abs(found - value) <= error || found == static_cast<float>(value)) continue;
    if (std::isnan(found) && std::isnan(value)) continue;
    throw std::runtime_error("element " + std::to_string(i) + " is " + std::to_string(found) +
                             ", but should be " + std::to_string(value));
  }
  return judged;
}

/// With every bracket written out.
std::string spell(const Expression& expression) {
  const auto leaf = [&](const Step& step) {
    if (step.kind == Step::Kind::input) return expression.inputs[step.number];
    return (std::ostringstream() << step.constant).str();
  };
  return evaluate(expression.steps, leaf, [](const Operation& operation, auto& a, auto& b) {
    const std::string name(operation.name);
    if (name.size() == 1) return "(" + a + " " + name + " " + b + ")";
    return name + "(" + a + (operation.operands == 2 ? ", " + b : "") + ")";
  });
}

void run(std::string_view text) {
  const Expression expression = parse(text);
  const cubist::Device device = cubist::Device::open();

  std::mt19937 random(1);
  std::uniform_real_distribution<float> distribution(-2, 2);
  std::vector inputs(expression.inputs.size(), std::vector<float>(element_count));
  std::vector<cubist::Buffer<float>> buffers;
  for (std::vector<float>& input : inputs) {
    std::ranges::generate(input, [&] { return distribution(random); });
    buffers.push_back(device.upload(input));
  }
  const cubist::Buffer<float> out = device.zeros<float>(element_count);
  fuse(device, expression, buffers, out);

  const std::size_t judged = check(expression, inputs, out.read());
  const cubist::DeviceStatistics statistics = device.statistics();
  std::printf("%s\n%td operations on %zu inputs, %s for %s in %.0f ms\n", spell(expression).c_str(),
              std::ranges::count(expression.steps, Step::Kind::operation, &Step::kind),
              inputs.size(), statistics.kernels_loaded > 0 ? "loaded" : "compiled",
              device.properties().name.c_str(),
              (statistics.compile_seconds + statistics.load_seconds) * 1e3);
  std::printf("%zu elements agree with the host; %zu are too ill-conditioned to judge\n", judged,
              element_count - judged);
}

}  // namespace
}  // namespace fusion

int main(int argc, char** argv) {
  // Both are also expressions.
  if (argc == 2 && (argv[1] == std::string("--help") || argv[1] == std::string("-h"))) {
    std::puts("usage: fusion [EXPRESSION]\nCompiles one kernel from, say, 'tanh(a * b) + 1'.");
    return 0;
  }
  try {
    if (argc > 2) throw std::invalid_argument("give one expression, in quotes");
    fusion::run(argc == 2 ? argv[1] : "max(a * b + c, 0) * tanh(a - 0.5) / sqrt(abs(d) + 1)");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "fusion: %s\n", error.what());
    return 1;
  }
}
