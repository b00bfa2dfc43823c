#pragma once

/// @file
/// The scalar types, as run-time values.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "cubist/export.hpp"

namespace cubist {

/// The type of a scalar, or of one lane of a vector.
enum class Element {
  boolean,  ///< `Bool`.
  i8,       ///< `I8`.
  i16,      ///< `I16`.
  i32,      ///< `I32`.
  i64,      ///< `I64`.
  u8,       ///< `U8`.
  u16,      ///< `U16`.
  u32,      ///< `U32`.
  u64,      ///< `U64`.
  index,    ///< `Index`: unsigned, of 32 or 64 bits.
  e4m3,     ///< `E4M3`: FP8 with 4 bits of exponent, and no infinity.
  e5m2,     ///< `E5M2`: FP8 with 5 bits of exponent.
  f16,      ///< `F16`: IEEE half precision.
  bf16,     ///< `BF16`: bfloat16.
  tf32,     ///< `Tf32`: TensorFloat-32, stored as `float`.
  flex32,   ///< `Flex32`: relaxed precision, stored as `float`.
  f32,      ///< `F32`: IEEE single precision.
  f64,      ///< `F64`: IEEE double precision.
};

namespace detail {

/// A binary float: a sign, a biased exponent and a fraction, with subnormals. The functions that
/// give bits leave out the sign and the padding.
struct FloatFormat {
  int exponent_bits = 0;
  int fraction_bits = 0;
  int padding_bits = 0;  ///< Zeros below the fraction.
  /// If not, the top exponent holds finite numbers too, and only all ones is NaN.
  bool has_infinity = true;
  bool saturates = false;  ///< Whether a cast stops at the largest finite value.

  [[nodiscard]] constexpr int magnitude_bits() const { return exponent_bits + fraction_bits; }
  [[nodiscard]] constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  /// As in `std::numeric_limits`.
  [[nodiscard]] constexpr int digits() const { return fraction_bits + 1; }
  [[nodiscard]] constexpr int min_exponent() const { return 2 - bias(); }
  [[nodiscard]] constexpr int max_exponent() const { return bias() + (has_infinity ? 1 : 2); }

  [[nodiscard]] constexpr std::uint64_t sign() const { return 1ULL << magnitude_bits(); }
  [[nodiscard]] constexpr std::uint64_t least_normal() const { return 1ULL << fraction_bits; }
  [[nodiscard]] constexpr std::uint64_t power_of_two(int exponent) const {
    return static_cast<std::uint64_t>(exponent + bias()) * least_normal();
  }
  [[nodiscard]] constexpr std::uint64_t largest() const {
    return has_infinity ? sign() - least_normal() - 1 : sign() - 2;
  }
  /// The largest finite value, in a format that has no infinity.
  [[nodiscard]] constexpr std::uint64_t infinity() const { return largest() + has_infinity; }
  /// What a cast makes of a number that is too large.
  [[nodiscard]] constexpr std::uint64_t overflow() const {
    return saturates ? largest() : infinity();
  }
  [[nodiscard]] constexpr std::uint64_t quiet_nan() const {
    return has_infinity ? infinity() | (least_normal() / 2) : sign() - 1;
  }
  [[nodiscard]] constexpr std::uint64_t signaling_nan() const {
    return has_infinity ? infinity() | (least_normal() / 4) : sign() - 1;
  }
  /// What a cast makes of a NaN.
  [[nodiscard]] constexpr std::uint64_t cast_nan() const {
    return saturates ? sign() - 1 : quiet_nan();
  }
};

enum class ElementKind { boolean, signed_integer, unsigned_integer, floating };

struct ElementFacts {
  Element element;
  std::string_view name;
  ElementKind kind;
  int bits;  ///< In a register. A launch may narrow `Index` to 32.
  FloatFormat format{};
  Element stored_as = element;  ///< The element of the buffers that hold it.
};

/// All that is known of each element type, in the order of `Element`.
CUBIST_LOCAL inline constexpr auto elements = [] {
  using enum Element;
  constexpr auto is_signed = ElementKind::signed_integer;
  constexpr auto is_unsigned = ElementKind::unsigned_integer;
  constexpr auto floating = ElementKind::floating;
  return std::to_array<ElementFacts>({
      {boolean, "Bool", ElementKind::boolean, 1},
      {i8, "I8", is_signed, 8},
      {i16, "I16", is_signed, 16},
      {i32, "I32", is_signed, 32},
      {i64, "I64", is_signed, 64},
      {u8, "U8", is_unsigned, 8},
      {u16, "U16", is_unsigned, 16},
      {u32, "U32", is_unsigned, 32},
      {u64, "U64", is_unsigned, 64},
      {index, "Index", is_unsigned, 64},
      {e4m3, "E4M3", floating, 8, {4, 3, 0, /*has_infinity=*/false, /*saturates=*/true}},
      {e5m2, "E5M2", floating, 8, {5, 2, 0, /*has_infinity=*/true, /*saturates=*/true}},
      {f16, "F16", floating, 16, {5, 10}},
      {bf16, "BF16", floating, 16, {8, 7}},
      {tf32, "Tf32", floating, 32, {8, 10, 13}, f32},
      {flex32, "Flex32", floating, 32, {8, 23}, f32},
      {f32, "F32", floating, 32, {8, 23}},
      {f64, "F64", floating, 64, {11, 52}},
  });
}();

constexpr const ElementFacts& facts_of(Element element) {
  return elements.at(static_cast<std::size_t>(element));
}

/// Of a float type.
constexpr const FloatFormat& format_of(Element element) { return facts_of(element).format; }

/// The integer type of 1, 2, 4 or 8 bytes.
constexpr Element integer_element(std::size_t bytes, bool is_signed) {
  const auto kind = is_signed ? ElementKind::signed_integer : ElementKind::unsigned_integer;
  std::size_t row = 0;
  while (elements.at(row).kind != kind || elements.at(row).bits != static_cast<int>(8 * bytes))
    ++row;
  return elements.at(row).element;
}
constexpr Element unsigned_element(std::size_t bytes) { return integer_element(bytes, false); }

}  // namespace detail
}  // namespace cubist
