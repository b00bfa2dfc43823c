#pragma once

// The float functions of the language, each with its reference and its bound.

#include <mpfr.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "support/every_device.hpp"

namespace cubist::test {

using Reals = Vec<Float>;

struct Interval {
  double low;
  double high;
};

struct Function {
  std::string_view name;
  bool binary;
  Reals (*record)(const Reals& x, const Reals& y);
  int (*reference)(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y);
  double bound;    ///< In ULP.
  Interval usual;  ///< Where most of its work lies.
};

std::span<const Function> functions();
std::size_t function_named(std::string_view name);
/// The positions of all functions.
std::vector<std::size_t> every_function();

/// Host numbers that the element type holds exactly.
struct Arguments {
  Element element;
  std::vector<double> x{};
  std::vector<double> y{};

  /// Rounds both to the element type.
  void add(double first, double second = 0);
};

enum class Rules : std::uint8_t { usual, approximate, fast };

struct Variant {
  int width = 1;
  Rules rules = Rules::usual;
};

/// One kernel for all the chosen functions. Gives the results of each.
std::vector<std::vector<double>> evaluate(const Device& device,
                                          const std::vector<std::size_t>& chosen,
                                          const Arguments& arguments, Variant variant = {});

}  // namespace cubist::test
