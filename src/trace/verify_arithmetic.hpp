#pragma once

#include "trace/record/record.hpp"

namespace cubist::trace {

/// The immediate of a `copy` of a constant whose host number was too large for its float type.
inline constexpr std::uint64_t overflowed_number = 1;

/// Throws for code that was written for other types than it has, where only the flow of values
/// shows that: a test for the sign of an unsigned difference, a narrow result of a wider host
/// number whose high bits are wanted, or a factor whose host number overflowed earlier.
void verify_arithmetic(const Record& record);

}  // namespace cubist::trace
