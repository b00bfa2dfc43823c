#pragma once

#include <functional>
#include <optional>

#include "cubist/cubist.hpp"

namespace cubist::kernels {

/// Turns the bits of a key into an unsigned number that sorts as the key should.
struct KeyOrder {
  Type type;
  bool descending;

  /// Of at least 32 bits. Only as many of them count as the key has.
  Int operator()(const Int& bits) const;
};

/// Buffers of one size, each as unsigned integers.
struct Pairs {
  AnyBuffer keys;
  std::optional<AnyBuffer> values;
};

/// A kernel's parameter: the keys or the values of one pass.
struct PassBuffers {
  static std::optional<PassBuffers> of_values(const Pairs& source, const Pairs& next) {
    if (!source.values || !next.values) return std::nullopt;
    return PassBuffers{*source.values, *next.values};
  }

  Slice<const Int> from;
  Slice<Int> to;
};

/// A stable sort by the lowest `bits` bits of the order. `from` and `to` must not overlap.
void radix_sort(const Stream& stream, const Pairs& from, const Pairs& to, KeyOrder order, int bits);
/// The same, as it is done on a CPU.
void serial_radix_sort(const Stream& stream, const Pairs& from, const Pairs& to, KeyOrder order,
                       int bits);

/// Calls `run(pass, source, next)` so that the passes lead from `from` to `to`, through a spare
/// copy.
void for_each_pass(const Stream& stream, const Pairs& from, const Pairs& to, int passes,
                   const std::function<void(int, const Pairs&, const Pairs&)>& run);

}  // namespace cubist::kernels
