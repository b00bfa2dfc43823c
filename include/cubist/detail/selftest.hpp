#pragma once

/// @file
/// The fixed cases of `cubist selftest`. The library runs the quick ones itself before it trusts a
/// `hip` device.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cubist/runtime/buffer.hpp"
#include "cubist/runtime/device.hpp"

namespace cubist::detail::selftest {

/// Something that must give the same numbers on a device as on `check`.
struct Case {
  std::string source;                           ///< What it computes, and from what, as C++.
  std::function<AnyBuffer(const Device&)> run;  ///< Gives `U32`, `F32` or `F64`.
  double tolerance = 0;                         ///< Relative to the larger of the number and 1.
  std::vector<double> arguments{};              ///< Of each result, if it has one of its own.
};

/// Positions, control flow, each kind of memory, barriers, atomics and planes.
CUBIST_API std::vector<Case> basic_cases(const Target& target, std::uint64_t seed);
CUBIST_API std::vector<Case> math_cases(const Target& target, std::uint64_t seed);
CUBIST_API std::vector<Case> matrix_cases(const Target& target, std::uint64_t seed);
CUBIST_API std::vector<Case> library_cases(std::uint64_t seed);
/// All but the library's, which are slow to compile.
CUBIST_API std::vector<Case> quick_cases(const Target& target);

/// For both a device on trial and `check`. The disk cache is off, since the driver's compiler is on
/// trial too.
CUBIST_API DeviceOptions trial_options(const Target& target);

struct Fault {
  std::string description;  ///< The case's source, and on a second line what went wrong.
  bool is_wrong_result;     ///< Otherwise the device threw.
};
CUBIST_API std::optional<Fault> fault_in(const Case& tried, const Device& reference,
                                         const Device& device);

}  // namespace cubist::detail::selftest
