// The casts that a target may lack, on the bits. `detail::encode_float` is the host's version.

#include "polyfill/routines.hpp"

namespace cubist::polyfill {
namespace {

using detail::FloatFormat;
using detail::format_of;

Type storage_of(Type type) { return {detail::unsigned_element(type.lane().bytes())}; }

Reals widen(const Reals& x) {
  const Element element = x.type().element;
  const Ints bits = cast<Int>(Type{Element::i32}, bit_cast(storage_of(x.type()), x));
  if (element == Element::bf16) return from_bits(bits << 16);

  const FloatFormat& narrow = format_of(element);
  const Ints magnitude = bits & ((1 << narrow.magnitude_bits()) - 1);
  const Ints aligned = magnitude << (23 - narrow.fraction_bits);
  const Mask finite = magnitude < static_cast<int>(narrow.largest() + 1);
  const Ints rebased =
      select(finite, aligned + ((127 - narrow.bias()) << 23), aligned | 0x7F80'0000);
  const Reals subnormal =
      small_to_real(magnitude) * two_to(1 - narrow.bias() - narrow.fraction_bits);
  return flip_sign(select(magnitude < (1 << narrow.fraction_bits), subnormal, from_bits(rebased)),
                   bits << (31 - narrow.magnitude_bits()));
}

Reals round_to_narrow(const Reals& x, Element to) {
  const Format wide(x);
  const FloatFormat& narrow = format_of(to);
  const Ints magnitude = bits_of(x) & wide.magnitude_mask;
  const int dropped = wide.fraction_bits - narrow.fraction_bits;
  const std::int64_t rebase = std::int64_t{wide.bias - narrow.bias()} << wide.fraction_bits;
  const std::int64_t under_half = (std::int64_t{1} << (dropped - 1)) - 1;
  Ints rounded = (magnitude + (under_half - rebase) + ((magnitude >> dropped) & 1)) >> dropped;
  if (rebase != 0) {
    // This number's last place is the subnormals' spacing, so the addition rounds to them.
    const double shift = two_to(1 - narrow.bias() + dropped);
    rounded =
        select(abs(x) < two_to(1 - narrow.bias()), bits_of(abs(x) + shift) - wide.encode(shift),
               min(rounded, static_cast<int>(narrow.overflow())));
  }
  const Ints sign = (bits_of(x) >> (wide.word_bits - 1)) & (1 << narrow.magnitude_bits());
  const Ints packed =
      select(magnitude > wide.exponent_mask, static_cast<int>(narrow.cast_nan()), rounded) | sign;
  return bit_cast(Type{to}, cast(storage_of({to}), packed << narrow.padding_bits));
}

/// BF16 is the upper half of F32, so a carry out of the lower half rounds it, even to infinity.
Reals round_to_upper_half(const Reals& x) {
  const Ints bits = as_unsigned(bits_of(x));
  const Mask is_nan = bits * 2 > 2 * Format(x).exponent_mask;
  const Ints rounded = select(is_nan, bits | 0x40'0000, bits + 0x7FFF + ((bits >> 16) & 1));
  return bit_cast(Type{Element::bf16}, cast(Type{Element::u16}, rounded >> 16));
}

/// A 64-bit integer cut to the digits of F32, the last of them set if any was lost. Rounding that
/// to a narrow format is the same as rounding the integer.
Reals round_to_odd(const Ints& x) {
  const Ints magnitude = as_unsigned(abs(x));
  const Ints excess = cast<Int>(magnitude.type(), 40 - min(countl_zero(magnitude), 40));
  const Ints kept = magnitude >> excess;
  const Ints digits = select((kept << excess) == magnitude, kept, kept | 1);
  const Type word{Element::i32};
  const Reals value =
      small_to_real(cast<Int>(word, digits)) * power_of_two(cast<Int>(word, excess) + 127);
  return select(x < 0, -value, value);
}

/// For an integer type whose every value has two digits fewer than the float.
Ints truncate_by_addition(const Reals& x, Type to, int digits) {
  const double least = to.is_signed_integer() ? -two_to(digits) : 0;
  const Reals whole = trunc(clamp(select(x == x, x, 0), least, two_to(digits) - 1));
  return cast<Int>(to, nearest(whole, 1).low_bits);
}

Ints truncate_by_shifting(const Reals& x, Type to, int digits) {
  const Format format(x);
  const int word_bits = format.is_f64 || digits > 32 ? 64 : 32;
  const Type word{word_bits == 64 ? Element::u64 : Element::u32};
  const Ints bits = cast<Int>(word, bits_of(x) & format.magnitude_mask);
  const Ints significand =
      (bits << (word_bits - 1 - format.fraction_bits)) | (std::uint64_t{1} << (word_bits - 1));
  const Ints places = (format.bias + word_bits - 1) - (bits >> format.fraction_bits);
  const Ints magnitude = cast<Int>(to, significand >> places);
  const std::uint64_t largest = UINT64_MAX >> (64 - digits);
  const Ints positive = select(x >= two_to(digits), largest, select(x >= 1, magnitude, 0));
  if (!to.is_signed_integer()) return positive;
  return select(x <= -1,
                select(x > -two_to(digits), -magnitude, ~static_cast<std::int64_t>(largest)),
                positive);
}

Ints truncate(const Reals& x, Type to) {
  const int digits = (static_cast<int>(to.bytes()) * 8) - (to.is_signed_integer() ? 1 : 0);
  return digits < Format(x).fraction_bits ? truncate_by_addition(x, to, digits)
                                          : truncate_by_shifting(x, to, digits);
}

}  // namespace

Vec<Number> convert(const Vec<Number>& x, Element to) {
  if (Type{to}.is_integer()) return truncate(x, {to});
  if (to == Element::f32) return widen(x);
  if (to == Element::bf16 && x.type().element == Element::f32) return round_to_upper_half(x);
  return round_to_narrow(x.type().is_integer() ? round_to_odd(x) : Reals(x), to);
}

}  // namespace cubist::polyfill
