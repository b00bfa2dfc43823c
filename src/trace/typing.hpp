#pragma once

// Gives the operands of an operation one type, or reports why they have none.

#include <span>
#include <string>

#include "cubist/detail/recording.hpp"
#include "trace/recorder.hpp"

namespace cubist::trace {

/// The current recorder. Throws outside a kernel.
Recorder& recorder_at(Location where);

/// The type in which the operands meet. `fallback` serves if all are host numbers.
Type common_type(std::span<const detail::Operand> operands, Type fallback);

/// Set in the bits of a narrow float that was made outside a kernel, from a host number that
/// overflowed.
inline constexpr std::uint64_t overflow_mark = std::uint64_t{1} << 63U;
/// Whether it is such a value, or a host number that overflows `element`.
bool has_overflowed(const detail::Handle& value, Element element);

/// The bits of a host number or of a value made outside the kernel, as `element`.
std::uint64_t host_bits(const detail::Operand& value, Element element);

/// Whether a float format has fewer exponents than F32.
bool has_short_range(Element element);
/// The end of a message about a host number that is out of the format's range.
std::string advise_wider_float(Element element);
void refuse_if_vanishing(const detail::Operand& value, Element element);

/// The operand as a recorded value of `type`. It is the operand itself if that has the type.
Handle coerce(Recorder& recorder, const detail::Operand& value, Type type);

}  // namespace cubist::trace
