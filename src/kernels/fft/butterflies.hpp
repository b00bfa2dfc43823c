#pragma once

// Complex arithmetic and small transforms, in a unit's registers.

#include <vector>

#include "cubist/cubist.hpp"

namespace cubist::kernels {

/// `Complex`, of a type that is chosen at launch.
struct Pair {
  static Pair of(const Vec<Number>& lanes) { return {lanes[0], lanes[1]}; }
  [[nodiscard]] Vec<Number> lanes() const {
    Vec<Number> both(re.type().with_width(2), re);
    both[1] = im;
    return both;
  }
  [[nodiscard]] Pair conjugate() const { return {re, -im}; }
  [[nodiscard]] Pair times_minus_i() const { return {im, -re}; }

  friend Pair operator+(const Pair& a, const Pair& b) { return {a.re + b.re, a.im + b.im}; }
  friend Pair operator-(const Pair& a, const Pair& b) { return {a.re - b.re, a.im - b.im}; }
  friend Pair operator*(const Pair& a, const Pair& b) {
    return {(a.re * b.re) - (a.im * b.im), (a.re * b.im) + (a.im * b.re)};
  }
  template <class Real>
  [[nodiscard]] Pair scaled(const Real& by) const {
    return {re * by, im * by};
  }

  Number re;
  Number im;
};

/// The largest prime that has a butterfly.
inline constexpr int largest_radix = 31;

/// The forward DFT, unrolled.
std::vector<Pair> butterfly(const std::vector<Pair>& inputs);

/// `exp(-2 pi i k / n)`, for `k` below `n`. `inverse` is `1 / n`. The angle is reduced in integers,
/// so it is accurate for any `n`.
Pair root_of_unity(const Index& k, const Index& n, const Number& inverse);

/// Multiplies value `j` by the root of `first + j * step`, which is below `n`.
void twiddle(std::vector<Pair>& values, const std::optional<Index>& first, const Index& step,
             const Index& n, const Number& inverse);

}  // namespace cubist::kernels
