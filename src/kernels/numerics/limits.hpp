#pragma once

// `std::numeric_limits` for types that are known only at run time.

#include <cstdint>

#include "cubist/lang/scalar.hpp"
#include "cubist/small_float.hpp"

namespace cubist::kernels {

/// The largest finite value of a float type; for an integer type, that of `F32`.
inline double largest_float(Type type) {
  const Element element = type.is_float() ? type.element : Element::f32;
  const detail::FloatFormat& format = detail::format_of(element);
  return detail::decode_float(element, format.largest() << format.padding_bits);
}

/// A kernel's argument of `F32` or `F64`, rounded to that.
inline Number real_number(Type type, double value) {
  return {type, type.bytes() == 8 ? value : static_cast<float>(value)};
}

/// The bits of a type's significand, or those of an integer's magnitude.
inline int digits_of(Type type) {
  if (type.is_float()) return detail::format_of(type.element).digits();
  if (type.is_bool()) return 1;
  return static_cast<int>(8 * type.bytes()) - (type.is_signed_integer() ? 1 : 0);
}

/// The type holds every count up to this exactly. A `Bool` only tells whether it is 0.
inline std::uint64_t largest_count(Type type) {
  if (type.is_integer()) return UINT64_MAX >> (64 - digits_of(type));
  return type.is_float() ? std::uint64_t{1} << digits_of(type) : UINT64_MAX;
}

}  // namespace cubist::kernels
