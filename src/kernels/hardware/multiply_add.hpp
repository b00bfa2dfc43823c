#pragma once

#include "cubist/cubist.hpp"

namespace cubist::kernels {

/// `a * b + c`: fused where that is one instruction, and never by an emulation.
template <DeviceValue V, class Factor>
V multiply_add(const Factor& a, const V& b, const V& c) {
  if (c.type().is_float() && target().has(Feature::fused_fma)) return fma(a, b, c);
  return (a * b) + c;
}

}  // namespace cubist::kernels
