#pragma once

// The peers that nvcc compiles. A failure of CUDA's runtime is thrown.

#include <cuda.h>

#include <cstddef>

namespace cubist::bench {

/// CUB's sum. With no `scratch`, it only gives the bytes of scratch that it needs.
std::size_t cub_sum(void* scratch, std::size_t scratch_bytes, const float* in, float* out,
                    int count, CUstream stream);

/// `saxpy(float a, const float* x, size_t x_size, float* y, size_t y_size)`, in the current
/// context.
CUfunction cuda_saxpy();

}  // namespace cubist::bench
