#include <bit>
#include <numbers>
#include <vector>

#include "polyfill/coefficients.hpp"
#include "polyfill/routines.hpp"

namespace cubist::polyfill {
namespace {

/// An angle as `quadrant * pi / 2 + rest`. Only the quadrant's low two bits count.
struct Angle {
  Reals rest;
  Ints quadrant;
};

/// The word that starts `places` bits into `high` and runs on into `low`.
Ints funnel(const Ints& high, const Ints& low, const Ints& places) {
  return (high << places) | ((low >> 1) >> ~places);
}

/// Three words of 2 / pi, from bit `start` of the table on. Selects stand in for a gather.
std::vector<Ints> window_of_two_over_pi(const Ints& start, Format format) {
  constexpr std::size_t needed = 4;
  std::vector<Ints> words;
  for (const std::uint64_t word : format.pick(tables::two_over_pi)) {
    words.emplace_back(start.type(), word);
  }
  for (std::size_t skip = std::bit_floor(words.size() - needed); skip > 0; skip /= 2) {
    const Mask skips = (start & (skip * static_cast<std::size_t>(format.word_bits))) != 0;
    for (std::size_t k = 0; k < skip + needed - 1 && k + skip < words.size(); ++k) {
      words[k] = select(skips, words[k + skip], words[k]);
    }
  }
  return {funnel(words[0], words[1], start), funnel(words[1], words[2], start),
          funnel(words[2], words[3], start)};
}

/// Payne and Hanek's reduction: earlier bits of 2 / pi add only whole turns, and later ones too
/// little to matter, so the significand is multiplied by a window of them, as integers.
Angle reduce_huge(const Reals& a) {
  const Format format(a);
  const int word = format.word_bits;
  const Ints bits = as_unsigned(bits_of(a));
  const std::uint64_t leading_bit = std::uint64_t{1} << format.fraction_bits;
  const Ints m = (bits & (leading_bit - 1)) | leading_bit;
  const Ints start =
      (bits >> format.fraction_bits) - (format.bias + format.fraction_bits + 2 - word);
  const std::vector<Ints> window = window_of_two_over_pi(start, format);

  // Quarter turns, with two bits before the point.
  const Ints carried = mul_hi(m, window[2]);
  const Ints low = (m * window[1]) + carried;
  const Ints high = (m * window[0]) + mul_hi(m, window[1]) + cast<Int>(m.type(), low < carried);

  // The distance from the nearest quarter turn. No float is so close that its first word is zero.
  const Ints fraction = (high << 2) | (low >> (word - 2));
  const Ints sign = as_unsigned(as_signed(fraction) >> (word - 1));
  const Ints zeros = cast<Int>(m.type(), countl_zero(fraction ^ sign));
  const Ints distance = funnel(fraction ^ sign, (low << 2) ^ sign, zeros);

  constexpr int lost_digits = 0xFFF;
  const Reals coarse = cast<Float>(a.type(), distance - (distance & lost_digits));
  const Reals fine = small_to_real(distance & lost_digits);
  const std::span<const double> half_pi = format.pick(tables::half_pi);
  const Reals radians = fma(coarse, half_pi[0], fma(coarse, half_pi[1], fine * half_pi[0]));
  const Reals rest = radians * power_of_two(as_signed((format.bias - word) - zeros));
  return {flip_sign(select(a < infinity, rest, not_a_number), as_signed(sign)),
          as_signed((high >> (word - 2)) - sign)};
}

/// Reduces `|x|`.
Angle reduce(const Reals& x, Rules rules) {
  const Format format(x);
  const Reals a = abs(x);
  const Nearest quadrant = nearest(a, 2 / std::numbers::pi);
  Angle angle{a, quadrant.low_bits};
  for (const double part : format.pick(tables::half_pi)) {
    angle.rest = fma(quadrant.value, -part, angle.rest);
  }
  if (rules.approximate()) {
    // Of a huge argument too much is left, and the series would overflow. Infinity stays NaN.
    angle.rest = select(abs(angle.rest) > 1, a * 0, angle.rest);
    return angle;
  }

  const Mask huge = a > two_to(format.is_f64 ? 30 : 17);
  if_ (any(huge)) {
    const Angle exact = reduce_huge(a);
    angle.rest = select(huge, exact.rest, angle.rest);
    angle.quadrant = select(huge, exact.quadrant, angle.quadrant);
  }
  return angle;
}

/// `x + x^3 P(x^2)`.
Reals odd_series(const Reals& x, const Reals& square, const Table<double>& tail) {
  return fma(x * square, polynomial(square, tail), x);
}

Reals small_sin(const Reals& r) { return odd_series(r, r * r, tables::sin_tail); }

Reals small_cos(const Reals& r) {
  const Reals square = r * r;
  return fma(square, polynomial(square, tables::cos_tail), 1);
}

/// The sine, with its sign changed where the top bit of `sign` is set.
Reals signed_sin(const Angle& angle, const Ints& sign) {
  const Reals value =
      select((angle.quadrant & 1) == 0, small_sin(angle.rest), small_cos(angle.rest));
  return flip_sign(value, (angle.quadrant << (bits_in(sign) - 2)) ^ sign);
}

/// `quarters * pi / 2 - angle`.
Reals quarter_turns_less(int quarters, const Reals& angle) {
  const std::span<const double> half_pi = Format(angle).pick(tables::half_pi);
  return (quarters * half_pi[0]) - (angle - (quarters * half_pi[1]));
}

/// `asin(|x|)` up to 1/2, and beyond that `acos(|x|)`, which is `2 asin(sqrt((1 - |x|) / 2))`.
struct Arc {
  Mask is_acos;
  Reals angle;
};

Arc smaller_arc(const Reals& x) {
  const Reals a = abs(x);
  const Mask is_acos = a > 0.5;
  const Reals square = select(is_acos, fma(a, -0.5, 0.5), a * a);
  return {is_acos, odd_series(select(is_acos, 2 * sqrt(square), a), square, tables::asin_tail)};
}

/// The arctangent of a ratio up to 1, or of its inverse where `steep`.
Reals arctangent(const Reals& ratio, const Mask& steep) {
  const Reals angle = odd_series(ratio, ratio * ratio, tables::atan_tail);
  return select(steep, quarter_turns_less(1, angle), angle);
}

}  // namespace

Reals sin(const Reals& x, Rules rules) { return signed_sin(reduce(x, rules), bits_of(x)); }

Reals cos(const Reals& x, Rules rules) {
  const Angle angle = reduce(x, rules);
  return signed_sin({angle.rest, angle.quadrant + 1}, {angle.quadrant.type(), 0});
}

Reals tan(const Reals& x, Rules rules) {
  if (rules.hardware) {
    const auto scope = rules.approximations();
    return sin(x) / cos(x);
  }
  const Angle angle = reduce(x, rules);
  const Mask even = (angle.quadrant & 1) == 0;
  const Reals sine = small_sin(angle.rest);
  const Reals cosine = small_cos(angle.rest);
  return flip_sign(select(even, sine, -cosine) / select(even, cosine, sine), bits_of(x));
}

Reals asin(const Reals& x, Rules /*rules*/) {
  const Arc arc = smaller_arc(x);
  return copysign(select(arc.is_acos, quarter_turns_less(1, arc.angle), arc.angle), x);
}

Reals acos(const Reals& x, Rules /*rules*/) {
  const Arc arc = smaller_arc(x);
  return select(arc.is_acos, select(x < 0, quarter_turns_less(2, arc.angle), arc.angle),
                quarter_turns_less(1, copysign(arc.angle, x)));
}

Reals atan(const Reals& x, Rules /*rules*/) {
  const Reals a = abs(x);
  const Mask steep = a > 1;
  return copysign(arctangent(select(steep, 1 / a, a), steep), x);
}

Reals atan2(const Reals& y, const Reals& x, Rules /*rules*/) {
  const Reals rise = abs(y);
  const Reals run = abs(x);
  const Mask steep = rise > run;
  const Reals ratio = select(steep, run, rise) / select(steep, rise, run);
  // Two zeros and two infinities have no ratio.
  const Reals diagonal = select(rise == 0, rise, 1);
  const Reals angle = arctangent(select(rise == run, diagonal, ratio), steep);
  return copysign(select(bits_of(x) < 0, quarter_turns_less(2, angle), angle), y);
}

}  // namespace cubist::polyfill
