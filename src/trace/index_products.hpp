#pragma once

#include "trace/value_flow.hpp"

namespace cubist::trace {

/// The operations that a 32-bit `Index` must compute in 64 bits, so that a product which feeds a
/// division, a remainder, a right shift or a cast has its true value: those, and all that they are
/// computed from. Everywhere else only the low word of a product counts.
OpIds find_double_words(const Record& record);

}  // namespace cubist::trace
