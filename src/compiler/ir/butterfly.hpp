#pragma once

// The order in which a plane's reductions and scans combine lanes. Every code generator shares it,
// so float results have the same bits on all of them.
//
// In the step for `group`, each lane holds the total of its aligned group of that many lanes, and
// `partner(total, group)` gives that of the group whose lanes differ in this one bit.

namespace cubist::ir {

template <class Value>
Value butterfly_reduce(unsigned lanes, Value total, const auto& partner, const auto& combine) {
  for (unsigned group = 1; group < lanes; group *= 2) total = combine(total, partner(total, group));
  return total;
}

/// `prefix` is `total` for an inclusive scan, and the identity for an exclusive one.
/// `is_upper(group)` tells whether the lane has that bit.
template <class Value>
Value butterfly_scan(unsigned lanes, Value total, Value prefix, const auto& partner,
                     const auto& combine, const auto& is_upper, const auto& select) {
  for (unsigned group = 1; group < lanes; group *= 2) {
    const Value other = partner(total, group);
    const Value follows = is_upper(group);
    prefix = select(follows, combine(other, prefix), prefix);
    total = combine(total, other);
  }
  return prefix;
}

}  // namespace cubist::ir
