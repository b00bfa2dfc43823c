#pragma once

/// @file
/// The host's floats of 8 and 16 bits.

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "cubist/export.hpp"
#include "cubist/type.hpp"

namespace cubist {
namespace detail {

// None of these depends on the thread's rounding or flush-to-zero mode.

/// The bits of `value` in a float format, rounded as a device's `cast` rounds.
CUBIST_API std::uint64_t encode_float(Element format, double value);
CUBIST_API std::uint64_t encode_long_double(Element format, long double value);
CUBIST_API double decode_float(Element format, std::uint64_t bits);

inline double to_double(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const bool may_be_flushed = (bits & 0x7F80'0000U) == 0;
  return may_be_flushed ? decode_float(Element::f32, bits) : double{value};
}

template <class Number>
std::uint64_t encode_host_number(Element format, Number value) {
  if constexpr (std::is_same_v<Number, float>) {
    return encode_float(format, to_double(value));
  } else if constexpr (std::numeric_limits<Number>::digits <= std::numeric_limits<double>::digits) {
    return encode_float(format, static_cast<double>(value));
  } else {
    return encode_long_double(format, static_cast<long double>(value));
  }
}

/// The constants of `std::numeric_limits` for a format that the host has no built-in type for.
template <Element Format>
struct ConstantsOf : std::numeric_limits<float> {
  static constexpr bool is_iec559 = false;
  static constexpr int digits = format_of(Format).digits();
  static constexpr int min_exponent = format_of(Format).min_exponent();
  static constexpr int max_exponent = format_of(Format).max_exponent();
  // The factor is log10(2).
  static constexpr int digits10 = (digits - 1) * 30103 / 100'000;
  static constexpr int max_digits10 = 2 + (digits * 30103 / 100'000);
  static constexpr int min_exponent10 = (min_exponent - 1) * 30103 / 100'000;
  static constexpr int max_exponent10 = max_exponent * 30103 / 100'000;
};

}  // namespace detail

/// Host storage for a float of 8 or 16 bits. Arithmetic on it happens in `float`, and it has
/// `std::numeric_limits`.
template <Element Format, class Bits>
class SmallFloat {
 public:
  static constexpr Element format = Format;  ///< Which of the four it is.

  /// Zero.
  SmallFloat() = default;
  /// Rounds once, to nearest even. The 8-bit formats saturate.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  SmallFloat(Number value) : bits_(static_cast<Bits>(detail::encode_host_number(Format, value))) {}

  /// @{
  /// From and to the encoding, with every bit kept.
  static constexpr SmallFloat from_bits(Bits bits) {
    SmallFloat result;
    result.bits_ = bits;
    return result;
  }
  [[nodiscard]] constexpr Bits bits() const { return bits_; }
  /// @}
  /// Exact.
  operator float() const {
    if constexpr (Format == Element::bf16) {
      return std::bit_cast<float>(std::uint32_t{bits_} << 16U);  // a cast could flush it
    } else {
      return static_cast<float>(detail::decode_float(Format, bits_));
    }
  }

 private:
  Bits bits_ = 0;
};

/// @{
/// The host types of `F16`, `BF16`, `E4M3` and `E5M2`. They have the bits of CUDA's `__half`,
/// `__nv_bfloat16`, `__nv_fp8_e4m3` and `__nv_fp8_e5m2`.
using half = SmallFloat<Element::f16, std::uint16_t>;
using bfloat16 = SmallFloat<Element::bf16, std::uint16_t>;
using float8_e4m3 = SmallFloat<Element::e4m3, std::uint8_t>;
using float8_e5m2 = SmallFloat<Element::e5m2, std::uint8_t>;
/// @}

}  // namespace cubist

/// The standard's members, for `half`, `bfloat16` and the 8-bit floats.
template <cubist::Element Format, class Bits>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): the standard allows this specialisation
class std::numeric_limits<cubist::SmallFloat<Format, Bits>>
    : public cubist::detail::ConstantsOf<Format> {
  using T = cubist::SmallFloat<Format, Bits>;

  static constexpr const auto& format() { return cubist::detail::format_of(Format); }
  static constexpr T with_bits(std::uint64_t bits) { return T::from_bits(static_cast<Bits>(bits)); }

 public:
  // NOLINTBEGIN(readability-identifier-naming): the standard's names
  static constexpr bool is_iec559 = Format == cubist::Element::f16;
  static constexpr bool has_infinity = cubist::detail::format_of(Format).has_infinity;
  static constexpr bool has_signaling_NaN = has_infinity;

  static constexpr T min() noexcept { return with_bits(format().least_normal()); }
  static constexpr T max() noexcept { return with_bits(format().largest()); }
  static constexpr T lowest() noexcept { return with_bits(format().sign() | format().largest()); }
  static constexpr T denorm_min() noexcept { return with_bits(1); }
  static constexpr T epsilon() noexcept {
    return with_bits(format().power_of_two(-format().fraction_bits));
  }
  static constexpr T round_error() noexcept { return with_bits(format().power_of_two(-1)); }
  /// E4M3 has none, and gives what a cast of infinity does.
  static constexpr T infinity() noexcept { return with_bits(format().infinity()); }
  static constexpr T quiet_NaN() noexcept { return with_bits(format().quiet_nan()); }
  static constexpr T signaling_NaN() noexcept { return with_bits(format().signaling_nan()); }
  // NOLINTEND(readability-identifier-naming)
};
