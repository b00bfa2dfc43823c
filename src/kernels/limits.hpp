#pragma once

// The ends of types that are known only at run time.

#include <cstdint>
#include <limits>

#include "cubist/type.hpp"

namespace cubist::kernels {

/// The largest finite value of a float type.
constexpr double largest_float(Type type) {
  switch (type.element) {
    case Element::e4m3: return 448;
    case Element::e5m2: return 57344;
    case Element::f16: return 65504;
    case Element::bf16: return 0x1.FEp127;
    case Element::f64: return std::numeric_limits<double>::max();
    default: return std::numeric_limits<float>::max();
  }
}

/// The bits of a type's significand, or those of an integer's magnitude.
inline int digits_of(Type type) {
  switch (type.element) {
    case Element::boolean: return 1;
    case Element::e4m3: return 4;
    case Element::e5m2: return 3;
    case Element::f16:
    case Element::tf32: return 11;
    case Element::bf16: return 8;
    case Element::flex32:
    case Element::f32: return 24;
    case Element::f64: return 53;
    default: return static_cast<int>(8 * type.bytes()) - (type.is_signed_integer() ? 1 : 0);
  }
}

/// The count up to which the type holds every one. A `Bool` only tells whether it is 0.
inline std::uint64_t largest_count(Type type) {
  if (type.is_integer()) return UINT64_MAX >> (64 - digits_of(type));
  return type.is_float() ? std::uint64_t{1} << digits_of(type) : UINT64_MAX;
}

}  // namespace cubist::kernels
