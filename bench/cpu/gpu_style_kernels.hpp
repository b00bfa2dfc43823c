#pragma once

// Seven kernels as a textbook writes them for a GPU, with no thought of the CPU. Each reads one
// buffer and writes one, in which its arrays stand end to end.

#include <cubist/cubist.hpp>

namespace cubist::bench {

/// The accelerations of `n` bodies, from their three coordinates and masses. 256 units.
inline void nbody(Slice<const F32> in, Slice<F32> out, Index n) {
  const FastMath fast;
  auto tile = shared<Vec<F32, 4>>(256);
  Index i = absolute_pos();
  F32 x = in[i], y = in[n + i], z = in[2 * n + i];
  F32 ax = 0, ay = 0, az = 0;
  for (Index first : range(0, n, 256)) {
    Index j = first + unit_pos();
    tile[unit_pos()] = Vec<F32, 4>(in[j], in[n + j], in[2 * n + j], in[3 * n + j]);
    sync_cube();
    for (Index k : range(256)) {
      Vec<F32, 4> other = tile[k];
      F32 dx = other[0] - x, dy = other[1] - y, dz = other[2] - z;
      F32 inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01F);
      F32 pull = other[3] * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    sync_cube();
  }
  out[i] = ax;
  out[n + i] = ay;
  out[2 * n + i] = az;
}

/// The steps that each of `n` by `n` points takes to escape, from a corner and a pitch.
inline void mandelbrot(Slice<const F32> in, Slice<F32> out, Index n) {
  const FastMath fast;
  Index column = absolute_pos_x(), row = absolute_pos_y();
  if_ (column >= n || row >= n) return;
  F32 cx = in[0] + in[2] * cast<F32>(column), cy = in[1] + in[2] * cast<F32>(row);
  F32 x = 0, y = 0;
  I32 steps = 0;
  while_ (x * x + y * y < 4 && steps < 256) {
    F32 next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
    steps += 1;
  }
  out[row * n + column] = cast<F32>(steps);
}

/// The normal distribution's share below `d`, by Abramowitz and Stegun's formula 26.2.17.
inline F32 normal_share(const F32& d) {
  F32 k = 1 / (1 + 0.2316419F * abs(d));
  F32 series =
      k * (0.31938153F +
           k * (-0.356563782F + k * (1.781477937F + k * (-1.821255978F + k * 1.330274429F))));
  F32 tail = 0.39894228F * exp(-0.5F * d * d) * series;
  if_ (d > 0) tail = 1 - tail;
  return tail;
}

/// The calls and puts of `n` options, at a rate of 2% and a volatility of 30%.
inline void black_scholes(Slice<const F32> in, Slice<F32> out, Index n) {
  const FastMath fast;
  Index i = absolute_pos();
  if_ (i >= n) return;
  F32 price = in[i], strike = in[n + i], years = in[2 * n + i];
  F32 spread = 0.3F * sqrt(years);
  F32 d = (log(price / strike) + 0.065F * years) / spread;
  F32 first = normal_share(d), second = normal_share(d - spread);
  F32 discounted = strike * exp(-0.02F * years);
  out[i] = price * first - discounted * second;
  out[n + i] = discounted * (1 - second) - price * (1 - first);
}

/// The mean of five points, inside the border of `n` by `n`.
inline void stencil(Slice<const F32> in, Slice<F32> out, Index n) {
  const FastMath fast;
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x == 0 || y == 0 || x >= n - 1 || y >= n - 1) return;
  Index i = y * n + x;
  out[i] = 0.2F * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

/// The product of two matrices of `n` by `n`. 16 by 16 units.
inline void tiled_matmul(Slice<const F32> in, Slice<F32> out, Index n) {
  const FastMath fast;
  auto a = shared<F32>(256), b = shared<F32>(256);
  Index x = unit_pos_x(), y = unit_pos_y();
  Index column = absolute_pos_x(), row = absolute_pos_y();
  F32 total = 0;
  for (Index first : range(0, n, 16)) {
    a[y * 16 + x] = in[row * n + first + x];
    b[y * 16 + x] = in[(n + first + y) * n + column];
    sync_cube();
    for (Index k : range(16)) total += a[y * 16 + k] * b[k * 16 + x];
    sync_cube();
  }
  out[row * n + column] = total;
}

/// One sum for each cube of 256 units.
inline void tree_reduction(Slice<const F32> in, Slice<F32> out, Index /*n*/) {
  auto sums = shared<F32>(256);
  Index unit = unit_pos();
  sums[unit] = in[absolute_pos()];
  sync_cube();
  Index half_way = 128;
  while_ (half_way > 0) {
    if_ (unit < half_way) sums[unit] += sums[unit + half_way];
    sync_cube();
    half_way >>= 1;
  }
  if_ (unit == 0) out[cube_pos()] = sums[0];
}

/// Counts the second bytes of `n` words, in a grid-stride loop. 256 units.
inline void histogram(Slice<const U32> in, Slice<Atomic<U32>> out, Index n) {
  auto counts = shared<Atomic<U32>>(256);
  Index unit = unit_pos();
  counts[unit].store(0);
  sync_cube();
  for (Index i : range(absolute_pos(), n, cube_count() * cube_dim()))
    counts[in[i] >> 8 & 255].fetch_add(1);
  sync_cube();
  out[unit].fetch_add(counts[unit].load());
}

}  // namespace cubist::bench
