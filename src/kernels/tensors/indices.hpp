#pragma once

// The user's integers, of any type, as positions.

#include "cubist/cubist.hpp"

namespace cubist::kernels {

/// One that is negative, or too wide for `Index`, is past every extent.
inline Index saturated(const Int& index) {
  return index.type().bytes() > Index().type().bytes()
             ? cast<Index>(min(cast<U64>(index), UINT32_MAX))
             : cast<Index>(index);
}

}  // namespace cubist::kernels
