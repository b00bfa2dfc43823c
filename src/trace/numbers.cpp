#include "trace/numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <locale>
#include <sstream>

#include "cubist/small_float.hpp"
#include "trace/record/record.hpp"

namespace cubist {
namespace {

using detail::FloatFormat;
using detail::format_of;

std::uint64_t pack(const FloatFormat& format, bool negative, std::uint64_t magnitude) {
  return ((negative ? format.sign() : 0) | magnitude) << format.padding_bits;
}

/// Rounds `digits * 2^scale` to nearest even.
std::uint64_t round_to(const FloatFormat& format, bool negative, std::uint64_t digits, int scale) {
  if (digits == 0) return pack(format, negative, 0);
  const int exponent =
      std::max(scale + static_cast<int>(std::bit_width(digits)) - 1, 1 - format.bias());
  const int dropped_bits = exponent - format.fraction_bits - scale;
  std::uint64_t kept = 0;
  if (dropped_bits <= 0) {
    kept = digits << -dropped_bits;
  } else if (dropped_bits < 64) {
    kept = digits >> dropped_bits;
    const std::uint64_t dropped = digits - (kept << dropped_bits);
    const std::uint64_t tie = std::uint64_t{1} << (dropped_bits - 1);
    if (dropped > tie || (dropped == tie && kept % 2 == 1)) ++kept;
  }
  // The leading bit of `kept`, and any carry out of it, add to the exponent field.
  const auto below = static_cast<std::uint64_t>(exponent + format.bias() - 1);
  const std::uint64_t magnitude = (below << format.fraction_bits) + kept;
  return pack(format, negative, magnitude > format.largest() ? format.overflow() : magnitude);
}

}  // namespace

std::uint64_t detail::encode_float(Element format, double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  if (format == Element::f64) return bits;
  const FloatFormat target = format_of(format);
  const bool negative = std::signbit(value);
  if (std::isnan(value)) return pack(target, negative, target.cast_nan());
  if (std::isinf(value)) return pack(target, negative, target.overflow());
  const int field = static_cast<int>((bits >> 52U) & 0x7FFU);
  constexpr std::uint64_t leading_bit = std::uint64_t{1} << 52U;
  const std::uint64_t digits = (bits % leading_bit) | (field != 0 ? leading_bit : 0);
  return round_to(target, negative, digits, std::max(field, 1) - 1075);
}

std::uint64_t detail::encode_long_double(Element format, long double value) {
  if (!std::isfinite(value)) return encode_float(format, static_cast<double>(value));
  int exponent = 0;
  constexpr int kept_bits = 62;
  const long double scaled = std::ldexp(std::frexp(std::abs(value), &exponent), kept_bits);
  const auto digits = static_cast<std::uint64_t>(scaled);
  const std::uint64_t sticky = static_cast<long double>(digits) != scaled ? 1 : 0;
  constexpr int past_every_format = 1100;
  return round_to(format_of(format), std::signbit(value), digits | sticky,
                  std::min(exponent, past_every_format) - kept_bits);
}

double detail::decode_float(Element format, std::uint64_t bits) {
  if (format == Element::f64) return std::bit_cast<double>(bits);
  const FloatFormat source = format_of(facts_of(format).stored_as);
  const std::uint64_t sign_bit = source.sign();
  const double sign = (bits & sign_bit) != 0 ? -1 : 1;
  const std::uint64_t magnitude = bits % sign_bit;
  if (magnitude > source.largest()) {
    const bool infinite = magnitude == source.infinity();
    return std::copysign(infinite ? std::numeric_limits<double>::infinity()
                                  : std::numeric_limits<double>::quiet_NaN(),
                         sign);
  }
  const int field = static_cast<int>(magnitude >> source.fraction_bits);
  const std::uint64_t leading_bit = std::uint64_t{1} << source.fraction_bits;
  const std::uint64_t digits = (magnitude % leading_bit) | (field != 0 ? leading_bit : 0);
  return sign * std::ldexp(static_cast<double>(digits),
                           std::max(field, 1) - source.bias() - source.fraction_bits);
}

std::optional<std::uint64_t> trace::encode_number(const detail::Handle& number, Element element,
                                                  int index_bits) {
  const Type type{element};
  if (number.type().is_bool() != type.is_bool()) return std::nullopt;
  if (number.element == Element::f64) {
    if (!type.is_float()) return std::nullopt;
    return detail::encode_float(element, std::bit_cast<double>(number.bits));
  }
  const bool negative =
      number.element == Element::i64 && static_cast<std::int64_t>(number.bits) < 0;
  const std::uint64_t magnitude = negative ? 0 - number.bits : number.bits;
  if (type.is_float()) {
    if (static_cast<double>(magnitude) > largest_float(element)) return std::nullopt;
    return round_to(format_of(element), negative, magnitude, 0);
  }

  const std::uint64_t all_ones = ~std::uint64_t{0} >> (64 - bit_width(element, index_bits));
  const bool fits = type.is_signed_integer() ? magnitude <= (all_ones / 2) + (negative ? 1 : 0)
                                             : !negative && magnitude <= all_ones;
  return fits ? std::optional(number.bits & all_ones) : std::nullopt;
}

double trace::largest_float(Element element) {
  const FloatFormat format = format_of(element);
  return detail::decode_float(element, pack(format, false, format.largest()));
}

bool trace::vanishes(const detail::Handle& number, Element element) {
  if (number.origin != detail::Origin::number || number.element != Element::f64 ||
      !Type{element}.is_float()) {
    return false;
  }
  const std::uint64_t magnitude = number.bits << 1U >> 1U;
  return magnitude != 0 && detail::encode_float(element, std::bit_cast<double>(magnitude)) == 0;
}

bool trace::overflows(const detail::Handle& number, Element element) {
  if (number.origin != detail::Origin::number || number.element != Element::f64) return false;
  const double magnitude = std::abs(std::bit_cast<double>(number.bits));
  if (!format_of(element).saturates) {
    return std::isfinite(magnitude) &&
           detail::encode_float(element, magnitude) == detail::encode_float(element, INFINITY);
  }
  const double largest = largest_float(element);
  return magnitude >
         largest + std::ldexp(0.5, std::ilogb(largest) - format_of(element).fraction_bits);
}

std::string trace::spell_number(const detail::Handle& number) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  if (number.element == Element::f64) {
    text << std::bit_cast<double>(number.bits);
  } else if (number.element == Element::i64) {
    text << static_cast<std::int64_t>(number.bits);
  } else {
    text << number.bits;
  }
  return text.str();
}

}  // namespace cubist
