#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cubist/detail/recording.hpp"

namespace cubist::trace {

/// The bits of a host number as `element`; nothing for an integer beyond its range.
/// Floats round once, whatever the host's rounding mode.
std::optional<std::uint64_t> encode_number(const detail::Handle& number, Element element,
                                           int index_bits);

/// The largest finite value of a float format.
double largest_float(Element element);

/// Whether the handle is a host float that is not 0, and rounds to 0 as `element`.
bool vanishes(const detail::Handle& number, Element element);
/// Whether it is one that rounds past the largest value of the float format `element`.
bool overflows(const detail::Handle& number, Element element);

std::string spell_number(const detail::Handle& number);

}  // namespace cubist::trace
