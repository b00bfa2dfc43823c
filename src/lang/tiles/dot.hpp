#pragma once

// The lowerings of a product, one a file. Each adds `a x b` to `sums`, whose sizes and types fit.

#include "lang/tiles/data.hpp"

namespace cubist::tiles {

struct Product {
  Cube& cube;
  const Data& a;
  const Data& b;
  Data& sums;  ///< In registers, or on a CPU in dense rows.
  /// Whether the sums count as 0. In memory they are then not even initialised.
  bool is_first;

  [[nodiscard]] int depth() const { return a.size.columns; }
  [[nodiscard]] int strips() const { return a.size.rows / cube.strip_rows(); }
};

void multiply_by_warpgroups(const Product& product);
void multiply_by_planes(const Product& product);
void multiply_in_registers(const Product& product);
void multiply_in_loops(const Product& product);

/// `a * b + c`: fused where that is one instruction, and never by an emulation.
inline Handle multiply_add(Handle a, Handle b, Handle c) {
  if (c.type().is_float() && target().has(Feature::fused_fma))
    return detail::apply(Op::fma, {use(a), use(b), use(c)});
  return detail::apply(Op::add, {use(detail::apply(Op::mul, {use(a), use(b)})), use(c)});
}

}  // namespace cubist::tiles
