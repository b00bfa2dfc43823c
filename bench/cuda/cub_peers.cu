#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <stdexcept>

#include "cub_peers.hpp"

namespace cubist::bench {

std::size_t cub_scan(void* scratch, std::size_t scratch_bytes, const float* in, float* out,
                     int count, CUstream stream) {
  const cudaError_t status =
      cub::DeviceScan::InclusiveSum(scratch, scratch_bytes, in, out, count, stream);
  return status == cudaSuccess ? scratch_bytes
                               : throw std::runtime_error(cudaGetErrorString(status));
}

std::size_t cub_sort(void* scratch, std::size_t scratch_bytes, const unsigned* keys,
                     unsigned* sorted_keys, const unsigned* values, unsigned* sorted_values,
                     int count, CUstream stream) {
  using Sort = cub::DeviceRadixSort;
  const cudaError_t status =
      values == nullptr
          ? Sort::SortKeys(scratch, scratch_bytes, keys, sorted_keys, count, 0, 32, stream)
          : Sort::SortPairs(scratch, scratch_bytes, keys, sorted_keys, values, sorted_values, count,
                            0, 32, stream);
  return status == cudaSuccess ? scratch_bytes
                               : throw std::runtime_error(cudaGetErrorString(status));
}

}  // namespace cubist::bench
