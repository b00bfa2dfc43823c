#pragma once

// Buffers of any element type, as host numbers.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "support/every_device.hpp"

namespace cubist::test {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The nearest value of a float type.
double rounded(Element element, double value);
/// The float that lies `steps` places further from zero.
double stepped(Element element, double value, int steps);

AnyBuffer upload_bits(const Device& device, Element element, std::span<const std::uint64_t> bits);
/// Each element's bits, zero-extended.
std::vector<std::uint64_t> read_bits(const AnyBuffer& buffer);
AnyBuffer upload_floats(const Device& device, Element element, std::span<const double> numbers);
std::vector<double> read_floats(const AnyBuffer& buffer);

/// The number in an environment variable that asks for a longer run.
std::size_t setting(const char* variable, std::size_t usual);

}  // namespace cubist::test
