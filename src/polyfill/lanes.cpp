#include "polyfill/lanes.hpp"

#include <cmath>

namespace cubist::polyfill {
namespace {

/// Horner's rule on every `stride`th coefficient, of which there are at least two.
Reals horner(const Reals& x, std::span<const double> coefficients, std::size_t stride) {
  const std::span<const double> rest = coefficients.subspan(stride);
  if (rest.size() <= stride) return fma(x, rest.front(), coefficients.front());
  return fma(x, horner(x, rest, stride), coefficients.front());
}

}  // namespace

std::int64_t Format::encode(double value) const {
  return static_cast<std::int64_t>(
      detail::encode_float(is_f64 ? Element::f64 : Element::f32, value));
}

double two_to(int exponent) { return std::ldexp(1.0, exponent); }

int bits_in(const Ints& x) { return static_cast<int>(x.type().lane().bytes()) * 8; }

Ints as_unsigned(const Ints& x) {
  return cast<Int>(Type{detail::unsigned_element(x.type().lane().bytes())}, x);
}

Ints as_signed(const Ints& x) {
  return cast<Int>(Type{bits_in(x) == 64 ? Element::i64 : Element::i32}, x);
}

Ints bits_of(const Reals& x) {
  return bit_cast(Type{Format(x).is_f64 ? Element::i64 : Element::i32}, x);
}

Reals from_bits(const Ints& bits) {
  return bit_cast(Type{bits_in(bits) == 64 ? Element::f64 : Element::f32}, bits);
}

Reals small_to_real(const Ints& value) {
  // AVX2 converts only 32-bit integers.
  return cast<Float>(Type{bits_in(value) == 64 ? Element::f64 : Element::f32}, cast<I32>(value));
}

Reals flip_sign(const Reals& x, const Ints& sign) {
  return from_bits(bits_of(x) ^ (sign & ~Format(x).magnitude_mask));
}

Reals polynomial(const Reals& x, const Table<double>& coefficients) {
  const std::span<const double> c = Format(x).pick(coefficients);
  constexpr std::size_t longest_chain = 12;
  if (c.size() <= longest_chain) return horner(x, c, 1);
  // Two chains keep a CPU's pipelines full. The leading terms stay in one, for accuracy.
  const Reals square = x * x;
  const Reals tail = fma(x, horner(square, c.subspan(4), 2), horner(square, c.subspan(3), 2));
  return fma(x, fma(x, fma(x, tail, c[2]), c[1]), c[0]);
}

Nearest nearest(const Reals& x, double factor, int offset) {
  // At this magnitude the last place is 1, so the sum rounds to an integer.
  const double shift = (1.5 * two_to(Format(x).fraction_bits)) + offset;
  const Reals shifted = factor == 1 ? x + shift : fma(x, factor, shift);
  return {shifted - shift, bits_of(shifted)};
}

Reals power_of_two(const Ints& field) {
  return from_bits(field << (bits_in(field) == 64 ? 52 : 23));
}

Reals times_power_of_two(const Reals& x, const Ints& biased) {
  const Reals first = power_of_two(as_signed(as_unsigned(biased) >> 1));
  return x * first * from_bits(bits_of(power_of_two(biased)) - bits_of(first));
}

Parts split_normal(const Reals& x, double lowest) {
  const Format format(x);
  const Ints bits = bits_of(x);
  const Ints excess = bits - format.encode(lowest);
  const Ints fields = excess & -(std::int64_t{1} << format.fraction_bits);
  return {from_bits(bits - fields), small_to_real(excess >> format.fraction_bits)};
}

Parts split(const Reals& x, double lowest) {
  const Format format(x);
  const Mask subnormal = x < two_to(1 - format.bias);
  const Parts parts = split_normal(select(subnormal, x * two_to(format.fraction_bits), x), lowest);
  return {parts.significand,
          select(subnormal, parts.exponent - format.fraction_bits, parts.exponent)};
}

}  // namespace cubist::polyfill
