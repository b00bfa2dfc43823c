// The peers of the CPU's benchmarks, which compile this file when they run. Each is written for a
// CPU: full-width SIMD, register blocking, and tasks large enough for a dynamic schedule.

#include <omp.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <experimental/simd>

namespace {

using Floats = std::experimental::native_simd<float>;
constexpr std::size_t lanes = Floats::size();
constexpr auto unaligned = std::experimental::element_aligned;
constexpr std::size_t task_elements = 1 << 15;

template <class Body>
void for_each_element(std::size_t count, Body body) {
#pragma omp parallel for schedule(runtime) firstprivate(body)
  for (std::size_t first = 0; first < count; first += task_elements) {
    const std::size_t end = std::min(count, first + task_elements);
#pragma omp simd
    for (std::size_t i = first; i < end; ++i) body(i);
  }
}

/// The processor's estimate and one Newton step, which is as accurate as Cubist's fast math.
inline Floats rsqrt(Floats x) {
#if defined(__AVX512F__)
  const Floats estimate(_mm512_rsqrt14_ps(static_cast<__m512>(x)));
#elif defined(__AVX2__)
  const Floats estimate(_mm256_rsqrt_ps(static_cast<__m256>(x)));
#else
  const Floats estimate = 1 / sqrt(x);
#endif
  return estimate * (1.5F - 0.5F * x * estimate * estimate);
}

inline float normal_share(float d) {
  const float k = 1 / (1 + 0.2316419F * std::abs(d));
  const float series =
      k * (0.31938153F +
           k * (-0.356563782F + k * (1.781477937F + k * (-1.821255978F + k * 1.330274429F))));
  const float tail = 0.39894228F * std::exp(-0.5F * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

}  // namespace

/// Gives the earlier number.
extern "C" int use_threads(int count) {
  const int earlier = omp_get_max_threads();
  omp_set_num_threads(count);
  return earlier;
}

extern "C" void use_schedule(bool is_dynamic) {
  omp_set_schedule(is_dynamic ? omp_sched_dynamic : omp_sched_static, 0);
}

extern "C" void gelu(const float* in, float* out, std::size_t count) {
  for_each_element(count, [=](std::size_t i) {
    const float x = in[i];
    out[i] = x * (std::erf(x / std::sqrt(2.0F)) + 1) / 2;
  });
}

extern "C" void saxpy(float a, const float* x, float* y, std::size_t count) {
  for_each_element(count, [=](std::size_t i) { y[i] = a * x[i] + y[i]; });
}

// These compute what their namesakes in cpu/gpu_style_kernels.hpp do, for multiples of 256.

extern "C" void nbody(const float* __restrict in, float* __restrict out, unsigned count) {
  constexpr std::size_t vectors = 2;
  const std::size_t n = count;
#pragma omp parallel for schedule(runtime)
  for (std::size_t first = 0; first < n; first += vectors * lanes) {
    Floats ax[vectors]{};
    Floats ay[vectors]{};
    Floats az[vectors]{};
    for (std::size_t j = 0; j < n; ++j) {
#pragma GCC unroll 2
      for (std::size_t v = 0; v < vectors; ++v) {
        const std::size_t i = first + v * lanes;
        const Floats dx = in[j] - Floats(in + i, unaligned);
        const Floats dy = in[n + j] - Floats(in + n + i, unaligned);
        const Floats dz = in[2 * n + j] - Floats(in + 2 * n + i, unaligned);
        const Floats inverse = rsqrt(dx * dx + (dy * dy + (dz * dz + 0.01F)));
        const Floats pull = in[3 * n + j] * inverse * inverse * inverse;
        ax[v] += dx * pull;
        ay[v] += dy * pull;
        az[v] += dz * pull;
      }
    }
    for (std::size_t v = 0; v < vectors; ++v) {
      const std::size_t i = first + v * lanes;
      ax[v].copy_to(out + i, unaligned);
      ay[v].copy_to(out + n + i, unaligned);
      az[v].copy_to(out + 2 * n + i, unaligned);
    }
  }
}

/// Several rows are in flight, to hide the latency of each one's dependent chain. A point that has
/// escaped never returns, so its lane may go on iterating.
extern "C" void mandelbrot(const float* __restrict in, float* __restrict out, unsigned count) {
  constexpr std::size_t rows = lanes == 16 ? 4 : 2;
  const std::size_t n = count;
#pragma omp parallel for schedule(runtime)
  for (std::size_t row = 0; row < n; row += rows) {
    float cy[rows];
    for (std::size_t r = 0; r < rows; ++r) cy[r] = in[1] + in[2] * static_cast<float>(row + r);
    for (std::size_t column = 0; column < n; column += lanes) {
      const Floats cx([&](auto lane) { return in[0] + in[2] * static_cast<float>(column + lane); });
      Floats x[rows]{};
      Floats y[rows]{};
      Floats steps[rows]{};
      for (int step = 0; step < 256; ++step) {
        Floats::mask_type any_inside(false);
#pragma GCC unroll 4
        for (std::size_t r = 0; r < rows; ++r) {
          const auto inside = x[r] * x[r] + y[r] * y[r] < 4;
          const Floats next = x[r] * x[r] - y[r] * y[r] + cx;
          y[r] = 2 * x[r] * y[r] + cy[r];
          x[r] = next;
          where(inside, steps[r]) += 1;
          any_inside |= inside;
        }
        if (none_of(any_inside)) break;
      }
      for (std::size_t r = 0; r < rows; ++r)
        steps[r].copy_to(out + (row + r) * n + column, unaligned);
    }
  }
}

extern "C" void black_scholes(const float* in, float* out, unsigned count) {
  const std::size_t n = count;
  for_each_element(n, [=](std::size_t i) {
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
  });
}

extern "C" void stencil(const float* __restrict in, float* __restrict out, unsigned count) {
  constexpr std::size_t rows = 32;
  const std::size_t n = count;
#pragma omp parallel for schedule(runtime)
  for (std::size_t first = 1; first < n - 1; first += rows) {
    for (std::size_t y = first; y < std::min(first + rows, n - 1); ++y) {
#pragma omp simd
      for (std::size_t i = y * n + 1; i < y * n + n - 1; ++i)
        out[i] = 0.2F * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
    }
  }
}

extern "C" void tiled_matmul(const float* __restrict in, float* __restrict out, unsigned count) {
  constexpr std::size_t rows = 4;
  constexpr std::size_t vectors = lanes == 16 ? 4 : 2;
  const std::size_t n = count;
#pragma omp parallel for collapse(2) schedule(runtime)
  for (std::size_t column = 0; column < n; column += vectors * lanes) {
    for (std::size_t row = 0; row < n; row += rows) {
      Floats totals[rows][vectors]{};
      for (std::size_t k = 0; k < n; ++k) {
#pragma GCC unroll 4
        for (std::size_t v = 0; v < vectors; ++v) {
          const Floats b(in + (n + k) * n + column + v * lanes, unaligned);
#pragma GCC unroll 4
          for (std::size_t r = 0; r < rows; ++r) totals[r][v] += in[(row + r) * n + k] * b;
        }
      }
      for (std::size_t r = 0; r < rows; ++r) {
        for (std::size_t v = 0; v < vectors; ++v)
          totals[r][v].copy_to(out + (row + r) * n + column + v * lanes, unaligned);
      }
    }
  }
}

extern "C" void tree_reduction(const float* __restrict in, float* __restrict out, unsigned count) {
  const std::size_t n = count;
#pragma omp parallel for schedule(runtime)
  for (std::size_t first = 0; first < n; first += task_elements) {
    for (std::size_t part = first; part < std::min(n, first + task_elements); part += 256) {
      Floats total = 0;
      for (std::size_t i = 0; i < 256; i += lanes) total += Floats(in + part + i, unaligned);
      out[part / 256] = reduce(total);
    }
  }
}

/// Each thread has several private histograms, so that neighbouring words do not wait for each
/// other's increments.
extern "C" void histogram(const std::uint32_t* in, std::uint32_t* out, unsigned count) {
  constexpr std::size_t copies = 4;
  const std::size_t n = count;
#pragma omp parallel
  {
    std::uint32_t counts[copies][256]{};
#pragma omp for schedule(runtime) nowait
    for (std::size_t first = 0; first < n; first += task_elements) {
      const std::size_t end = std::min(n, first + task_elements);
      for (std::size_t i = first; i < end; i += copies) {
        for (std::size_t copy = 0; copy < copies; ++copy) ++counts[copy][in[i + copy] >> 8 & 255];
      }
    }
#pragma omp critical
    for (const auto& copy : counts) {
      for (std::size_t bin = 0; bin < 256; ++bin) out[bin] += copy[bin];
    }
  }
}
