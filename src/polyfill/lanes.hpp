#pragma once

// What the routines are written with. Their types are chosen while recording, so that one body
// serves F32 and F64 at every width.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>

#include "cubist/lang/control.hpp"
#include "cubist/lang/float_parts.hpp"
#include "cubist/lang/math.hpp"

namespace cubist::polyfill {

using Reals = Vec<Float>;
using Ints = Vec<Int>;
using Mask = Vec<Bool>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Constants for each format. A polynomial starts with its constant term.
template <class T>
struct Table {
  std::initializer_list<T> f32;
  std::initializer_list<T> f64;
};

/// The layout of F32 or F64.
struct Format {
  explicit Format(const Reals& x) : is_f64(x.type().element == Element::f64) {}

  bool is_f64;
  int word_bits = is_f64 ? 64 : 32;
  int fraction_bits = is_f64 ? 52 : 23;
  int bias = is_f64 ? 1023 : 127;
  std::int64_t magnitude_mask = is_f64 ? INT64_MAX : INT32_MAX;
  /// Also the bits of infinity.
  std::int64_t exponent_mask = std::int64_t{(2 * bias) + 1} << fraction_bits;

  /// The bits of a host number in this format.
  [[nodiscard]] std::int64_t encode(double value) const;
  template <class T>
  [[nodiscard]] std::span<const T> pick(const Table<T>& table) const {
    return is_f64 ? table.f64 : table.f32;
  }
};

/// A host power of two.
double two_to(int exponent);

int bits_in(const Ints& x);
/// The same bits, so that `>>` and comparisons change their meaning.
Ints as_unsigned(const Ints& x);
Ints as_signed(const Ints& x);

/// A float's bits as a signed integer.
Ints bits_of(const Reals& x);
/// The float of the integer's size that has its bits.
Reals from_bits(const Ints& bits);
/// The value of an integer that fits I32, as a float of its size.
Reals small_to_real(const Ints& value);
/// `x` with its sign changed where the top bit of `sign` is set.
Reals flip_sign(const Reals& x, const Ints& sign);

Reals polynomial(const Reals& x, const Table<double>& coefficients);

/// An integer in two forms, found without a conversion instruction.
struct Nearest {
  Reals value;
  Ints low_bits;  ///< The integer plus the offset, in all but the top bit of the fraction.
};
/// The integer nearest to `x * factor`, which must have two digits fewer than the format.
Nearest nearest(const Reals& x, double factor, int offset = 0);

/// The power of two whose exponent field is the low bits of `field`.
Reals power_of_two(const Ints& field);
/// `x * 2^k`, rounded once if `x` is near 1. The low bits of `biased` hold `k` plus twice the bias.
Reals times_power_of_two(const Reals& x, const Ints& biased);

/// A positive, finite number as `significand * 2^exponent`.
struct Parts {
  Reals significand;
  Reals exponent;
};
/// The significand is at least `lowest`, and less than twice that.
Parts split_normal(const Reals& x, double lowest);
/// The same, also for subnormals.
Parts split(const Reals& x, double lowest);

}  // namespace cubist::polyfill
