// Compares a device with `check`.

#include <algorithm>
#include <cmath>
#include <sstream>

#include "cubist/cubist.hpp"
#include "cubist/detail/selftest.hpp"

namespace cubist::detail::selftest {
namespace {

template <class T>
std::vector<double> read_as(const AnyBuffer& buffer) {
  const std::vector<T> values = buffer.as<T>().read();
  return {values.begin(), values.end()};
}

std::vector<double> numbers_in(const AnyBuffer& buffer) {
  if (buffer.element_type() == type_of<U32>) return read_as<std::uint32_t>(buffer);
  return buffer.element_type() == type_of<F32> ? read_as<float>(buffer) : read_as<double>(buffer);
}

}  // namespace

std::vector<Case> quick_cases(const Target& target) {
  std::vector<Case> all;
  for (const auto part : {basic_cases, math_cases, matrix_cases})
    std::ranges::move(part(target, 0), std::back_inserter(all));
  return all;
}

DeviceOptions trial_options(const Target& target) {
  return {.checks = Checks::silent,
          .log = LogLevel::off,
          .plane_size = target.plane_size,
          .cache_folder = "off",
          .tune = false};
}

std::optional<Fault> fault_in(const Case& tried, const Device& reference, const Device& device) {
  const std::vector<double> expected = numbers_in(tried.run(reference));
  const std::string& name = device.properties().name;
  std::vector<double> found;
  try {
    found = numbers_in(tried.run(device));
  } catch (const Error& error) {
    return Fault{tried.source + "\n" + name + " threw: " + error.what(), false};
  }
  const auto [wrong, right] = std::ranges::mismatch(found, expected, [&](double a, double b) {
    return std::abs(a - b) <= tried.tolerance * std::max(std::abs(b), 1.0);
  });
  if (wrong == found.end()) return std::nullopt;
  std::ostringstream text;
  text.precision(17);
  text << tried.source << '\n';
  if (const auto k = wrong - found.begin(); tried.arguments.empty()) {
    text << "Element " << k;
  } else {
    text << "For x = " << tried.arguments[k] << " it";
  }
  text << " is " << *wrong << " on " << name << ", and " << *right << " on check";
  return Fault{text.str(), true};
}

}  // namespace cubist::detail::selftest
