#pragma once

#include "trace/record/value_flow.hpp"

namespace cubist::trace {

struct IndexProducts {
  /// The operations that a 32-bit `Index` must compute in 64 bits, so that a product which feeds a
  /// division, a remainder, a right shift or a cast has its true value: those, the comparisons of
  /// such a product, and all that they are computed from. Elsewhere only the low word counts.
  OpIds double_words;
  /// All that a product flows into. Other arrays, loops and plane operations keep to one word.
  OpIds reached;
};

IndexProducts find_index_products(const Record& record);

}  // namespace cubist::trace
