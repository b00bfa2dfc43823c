#pragma once

// The parts of `cubist selftest` that are not random kernels.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cubist/cubist.hpp"

namespace cubist::command {

/// Something that must give the same numbers on a device as on `check`.
struct Case {
  std::string source;  ///< What it computes, and from what, as C++.
  std::function<std::vector<double>(const Device&)> run;
  double tolerance = 0;             ///< Relative to the larger of the number and 1.
  std::vector<double> arguments{};  ///< Of each result, if it has one of its own.
};

std::vector<Case> math_cases(const Target& target, std::uint64_t seed);
std::vector<Case> matrix_cases(const Target& target, std::uint64_t seed);
std::vector<Case> library_cases(std::uint64_t seed);

}  // namespace cubist::command
