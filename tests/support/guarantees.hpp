#pragma once

// What tests must leave out on a device that does not promise all of the language's float rules.
// `FloatRules.SubnormalsAreKept` and `DivisionIsExact` are then skipped, to say so.

#include <initializer_list>

#include "support/exact.hpp"

namespace cubist::test {

/// That of the device which a `DEVICE_TEST` is running on. The lists of types leave out the rest.
Support& supports_under_test();

/// Whether one of the values is subnormal in the format that the type is computed in, on a device
/// that may take it for 0.
bool may_flush(const Device& device, Element element, std::initializer_list<Exact> values);

/// Whether a quotient or a root is as near to `expected` as the device promises.
bool is_near_enough(const Device& device, NumberType type, Exact found, Exact expected);

}  // namespace cubist::test
