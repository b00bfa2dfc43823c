// The plain loops that are the peers of the CPU's benchmarks, which compile this file when they
// run.

#include <omp.h>

#include <cmath>
#include <cstddef>

extern "C" void gelu(const float* __restrict in, float* __restrict out, std::size_t count) {
#pragma omp parallel for simd
  for (std::size_t i = 0; i < count; ++i) {
    const float x = in[i];
    out[i] = x * (std::erf(x / std::sqrt(2.0F)) + 1) / 2;
  }
}

extern "C" void saxpy(float a, const float* __restrict x, float* __restrict y, std::size_t count) {
#pragma omp parallel for simd
  for (std::size_t i = 0; i < count; ++i) y[i] = a * x[i] + y[i];
}

/// Gives the earlier number.
extern "C" int use_threads(int count) {
  const int earlier = omp_get_max_threads();
  omp_set_num_threads(count);
  return earlier;
}

// These compute what their namesakes in cpu/gpu_style_kernels.hpp do.

extern "C" void nbody(const float* __restrict in, float* __restrict out, unsigned count) {
  const std::size_t n = count;
#pragma omp parallel for
  for (std::size_t i = 0; i < n; ++i) {
    float ax = 0;
    float ay = 0;
    float az = 0;
    for (std::size_t j = 0; j < n; ++j) {
      const float dx = in[j] - in[i];
      const float dy = in[n + j] - in[n + i];
      const float dz = in[2 * n + j] - in[2 * n + i];
      const float inverse = 1 / std::sqrt(dx * dx + dy * dy + dz * dz + 0.01F);
      const float pull = in[3 * n + j] * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    out[i] = ax;
    out[n + i] = ay;
    out[2 * n + i] = az;
  }
}

extern "C" void mandelbrot(const float* __restrict in, float* __restrict out, unsigned count) {
  const std::size_t n = count;
#pragma omp parallel for schedule(dynamic)
  for (std::size_t row = 0; row < n; ++row) {
    for (std::size_t column = 0; column < n; ++column) {
      const float cx = in[0] + in[2] * static_cast<float>(column);
      const float cy = in[1] + in[2] * static_cast<float>(row);
      float x = 0;
      float y = 0;
      int steps = 0;
      while (x * x + y * y < 4 && steps < 256) {
        const float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
        ++steps;
      }
      out[row * n + column] = static_cast<float>(steps);
    }
  }
}

static inline float normal_share(float d) {
  const float k = 1 / (1 + 0.2316419F * std::abs(d));
  const float series =
      k * (0.31938153F +
           k * (-0.356563782F + k * (1.781477937F + k * (-1.821255978F + k * 1.330274429F))));
  const float tail = 0.39894228F * std::exp(-0.5F * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

extern "C" void black_scholes(const float* __restrict in, float* __restrict out, unsigned count) {
  const std::size_t n = count;
#pragma omp parallel for simd
  for (std::size_t i = 0; i < n; ++i) {
    const float price = in[i];
    const float strike = in[n + i];
    const float years = in[2 * n + i];
    const float spread = 0.3F * std::sqrt(years);
    const float d = (std::log(price / strike) + 0.065F * years) / spread;
    const float first = normal_share(d);
    const float second = normal_share(d - spread);
    const float discounted = strike * std::exp(-0.02F * years);
    out[i] = price * first - discounted * second;
    out[n + i] = discounted * (1 - second) - price * (1 - first);
  }
}

extern "C" void stencil(const float* __restrict in, float* __restrict out, unsigned count) {
  const std::size_t n = count;
#pragma omp parallel for
  for (std::size_t y = 1; y < n - 1; ++y) {
    for (std::size_t i = y * n + 1; i < y * n + n - 1; ++i)
      out[i] = 0.2F * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
  }
}
