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

std::string spell_number(const detail::Handle& number);

}  // namespace cubist::trace
