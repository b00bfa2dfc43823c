#include <cub/device/device_reduce.cuh>
#include <stdexcept>

#include "toolkit.hpp"

namespace cubist::bench {
namespace {

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

__global__ void saxpy(float a, const float* x, std::size_t x_size, float* y, std::size_t y_size) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < y_size) y[i] = a * (i < x_size ? x[i] : 0) + y[i];
}

}  // namespace

std::size_t cub_sum(void* scratch, std::size_t scratch_bytes, const float* in, float* out,
                    int count, CUstream stream) {
  require(cub::DeviceReduce::Sum(scratch, scratch_bytes, in, out, count, stream));
  return scratch_bytes;
}

CUfunction cuda_saxpy() {
  CUfunction function = nullptr;
  require(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(saxpy)));
  return function;
}

}  // namespace cubist::bench
