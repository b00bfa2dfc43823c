#pragma once

// Buffers of any number type, as doubles on the host.

#include <vector>

#include <cubist/cubist.hpp>

namespace cubist::test {

using Reals = std::vector<double>;

/// Uniform in `-limit` to `limit`, or from 0 for an unsigned type, and exact in `type`.
Reals random_reals(Type type, std::size_t count, double limit);

/// Each must be exact in `type`, or be rounded to it if that is a float.
AnyBuffer upload_reals(const Device& device, Type type, const Reals& values);
Reals read_reals(const AnyBuffer& buffer);

}  // namespace cubist::test
