#pragma once

#include <cstdint>
#include <type_traits>

#include "cubist/export.hpp"
#include "cubist/type.hpp"

namespace cubist {
namespace detail {

/// The bits of `value` in a float format, rounded as a device's `cast` rounds.
CUBIST_API std::uint64_t encode_float(Element format, double value);
CUBIST_API double decode_float(Element format, std::uint64_t bits);

}  // namespace detail

/// Host storage for a float of 8 or 16 bits. Arithmetic on it happens in `float`.
template <Element Format, class Bits>
class SmallFloat {
 public:
  static constexpr Element format = Format;

  SmallFloat() = default;
  /// Rounds once, to nearest even. The 8-bit formats saturate.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  SmallFloat(Number value)
      : bits_(static_cast<Bits>(detail::encode_float(Format, static_cast<double>(value)))) {}

  static constexpr SmallFloat from_bits(Bits bits) {
    SmallFloat result;
    result.bits_ = bits;
    return result;
  }
  [[nodiscard]] constexpr Bits bits() const { return bits_; }
  operator float() const { return static_cast<float>(detail::decode_float(Format, bits_)); }

 private:
  Bits bits_ = 0;
};

/// The host types of `F16`, `BF16`, `E4M3` and `E5M2`.
using half = SmallFloat<Element::f16, std::uint16_t>;
using bfloat16 = SmallFloat<Element::bf16, std::uint16_t>;
using float8_e4m3 = SmallFloat<Element::e4m3, std::uint8_t>;
using float8_e5m2 = SmallFloat<Element::e5m2, std::uint8_t>;

}  // namespace cubist
