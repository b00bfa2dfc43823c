// The peers of the CPU's elementwise benchmarks, which compile this file when they run.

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
