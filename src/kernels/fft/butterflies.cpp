#include "kernels/fft/butterflies.hpp"

#include <cmath>
#include <numbers>

namespace cubist::kernels {
namespace {

constexpr long double turn = 2 * std::numbers::pi_v<long double>;

double cosine_of(int k, int n) { return static_cast<double>(std::cos(turn * k / n)); }
double sine_of(int k, int n) { return static_cast<double>(std::sin(turn * k / n)); }

/// Times the root of `k / n`.
Pair rotated(const Pair& z, int k, int n) {
  if (4 * k >= n) return rotated(z.times_minus_i(), (4 * k) - n, 4 * n);
  if (k == 0) return z;
  if (8 * k == n) return Pair{z.re + z.im, z.im - z.re}.scaled(std::numbers::sqrt2 / 2);
  const double c = cosine_of(k, n);
  const double s = sine_of(k, n);
  return {(z.re * c) + (z.im * s), (z.im * c) - (z.re * s)};
}

/// Outputs `k` and `n - k` share their sums of cosines and of sines.
std::vector<Pair> of_odd_prime(const std::vector<Pair>& x) {
  const auto n = static_cast<int>(x.size());
  std::vector<Pair> sums;
  std::vector<Pair> differences;
  std::vector<Pair> y(n, x[0]);
  for (int j = 1; 2 * j < n; ++j) {
    sums.push_back(x[j] + x[n - j]);
    differences.push_back(x[j] - x[n - j]);
    y[0] = y[0] + sums.back();
  }
  for (int k = 1; 2 * k < n; ++k) {
    Pair even = x[0] + sums[0].scaled(cosine_of(k, n));
    Pair odd = differences[0].scaled(sine_of(k, n));
    for (int j = 2; 2 * j < n; ++j) {
      even = even + sums[j - 1].scaled(cosine_of(j * k % n, n));
      odd = odd + differences[j - 1].scaled(sine_of(j * k % n, n));
    }
    y[k] = even + odd.times_minus_i();
    y[n - k] = even - odd.times_minus_i();
  }
  return y;
}

}  // namespace

// Cooley and Tukey's splitting.
std::vector<Pair> butterfly(const std::vector<Pair>& inputs) {
  const auto n = static_cast<int>(inputs.size());
  if (n == 1) return inputs;
  if (n == 2) return {inputs[0] + inputs[1], inputs[0] - inputs[1]};
  int outer = n > 4 && n % 4 == 0 ? 4 : 2;
  while (n % outer != 0) ++outer;
  if (outer == n) return of_odd_prime(inputs);
  const int inner = n / outer;
  std::vector<std::vector<Pair>> columns(inner);
  for (int first = 0; first < outer; ++first) {
    std::vector<Pair> row;
    for (int k = first; k < n; k += outer) row.push_back(inputs[k]);
    const std::vector<Pair> spectrum = butterfly(row);
    for (int k = 0; k < inner; ++k) columns[k].push_back(rotated(spectrum[k], first * k, n));
  }
  std::vector<std::vector<Pair>> results;
  for (const std::vector<Pair>& column : columns) results.push_back(butterfly(column));
  std::vector<Pair> outputs;
  for (int k = 0; k < n; ++k) outputs.push_back(results[k % inner][k / inner]);
  return outputs;
}

Pair root_of_unity(const Index& k, const Index& n, const Number& inverse) {
  const Type type = inverse.type();
  const U32 quarters = cast<U32>((cast<F32>(k) * (cast<F32>(inverse) * 4)) + 0.5F);
  const Int rest = cast<Int>(Type{Index().type().bytes() == 8 ? Element::i64 : Element::i32},
                             (4 * k) - (n * Index(quarters)));
  const Number x = cast(type, rest) * (inverse * (std::numbers::pi / 2));
  // Taylor's series, up to an eighth of a turn.
  const Number square = x * x;
  const int terms = type.bytes() == 8 ? 8 : 4;
  const auto series = [&](int power) {
    Number sum(type, (terms % 2 == 0 ? 1 : -1) / std::tgamma((2 * terms) + power + 1));
    for (int j = terms - 1; j > 0; --j)
      sum = (sum * square) + ((j % 2 == 0 ? 1 : -1) / std::tgamma((2 * j) + power + 1));
    return sum;
  };
  const Number cosine = (series(0) * square) + 1;
  const Number sine = (series(1) * (square * x)) + x;
  const Bool swaps = (quarters & 1) != 0;
  const Number re = select(swaps, sine, cosine);
  const Number im = select(swaps, cosine, sine);
  return {select(((quarters + 1) & 2) != 0, -re, re), select((quarters & 2) != 0, im, -im)};
}

// Each product adds to a root's error, so every fourth is computed anew.
void twiddle(std::vector<Pair>& values, const std::optional<Index>& first, const Index& step,
             const Index& n, const Number& inverse) {
  constexpr int period = 4;
  std::vector<Pair> powers{root_of_unity(step, n, inverse)};
  for (int k = 2; k < period; ++k) powers.push_back(powers.back() * powers.front());
  for (std::size_t start = 0; start < values.size(); start += period) {
    std::optional<Pair> base;
    if (first || start != 0)
      base.emplace(root_of_unity(first.value_or(0) + (step * start), n, inverse));
    for (std::size_t k = base ? 0 : 1; k < period && start + k < values.size(); ++k) {
      const Pair root = !base ? powers[k - 1] : k == 0 ? *base : *base * powers[k - 1];
      values[start + k] = values[start + k] * root;
    }
  }
}

}  // namespace cubist::kernels
