#pragma once

// CUB's scan and sort. With no `scratch`, each only gives the bytes of scratch that it needs.

#include <cuda.h>

#include <cstddef>

namespace cubist::bench {

std::size_t cub_scan(void* scratch, std::size_t scratch_bytes, const float* in, float* out,
                     int count, CUstream stream);

/// Without `values`, it sorts the keys alone.
std::size_t cub_sort(void* scratch, std::size_t scratch_bytes, const unsigned* keys,
                     unsigned* sorted_keys, const unsigned* values, unsigned* sorted_values,
                     int count, CUstream stream);

}  // namespace cubist::bench
