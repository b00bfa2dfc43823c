// Lays out a matrix that many products will take as `b`, so that none of them has to.

#include "cubist/kernels/map.hpp"
#include "kernels/matmul/problem.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

constexpr Checker check{"pack_weights"};
constexpr std::uint64_t cache_line = 64;

bool wants_k_major(const DeviceProperties& device, const AnyTensor& b, const PackOptions& options) {
  const Type type = b.element_type();
  // A CPU then makes the weights its left operand.
  if (planes_are_registers(device.target)) return options.rows <= 128;
  if (type == type_of<F32> && !options.tf32) return options.rows <= 8;
  // Tensor cores take 16 bits either way, so the axis that fills whole vectors decides.
  const std::uint64_t k = b.shape()[b.rank() - 2];
  return type.bytes() != 2 || k * type.bytes() % vector_bytes == 0;
}

/// Lines whose distance is a multiple of a large power of two would compete for a few cache sets.
std::uint64_t line_bytes(std::uint64_t bytes, bool is_cpu) {
  if (!is_cpu) return divide_up(bytes, vector_bytes) * vector_bytes;
  return (divide_up(bytes, cache_line) | 1U) * cache_line;
}

}  // namespace

AnyTensor pack_weights(const Stream& stream, const AnyTensor& b, const PackOptions& options) {
  if (b.rank() < 2) check.refuse("b is " + describe(b) + ", but needs at least two axes");
  if (b.size() == 0) return b;
  const DeviceProperties& device = stream.device().properties();
  const bool is_k_major = wants_k_major(device, b, options);
  const AnyTensor lines = is_k_major ? transposed(b) : b;
  const int last = b.rank() - 1;
  const std::uint64_t each = b.element_type().bytes();
  Dimensions padded = lines.shape();
  padded[last] = line_bytes(padded[last] * each, planes_are_registers(device.target)) / each;
  const AnyTensor packed =
      empty(stream, b.element_type(), padded).slice(last, 0, lines.shape()[last]);
  copy(stream, lines, packed);
  return is_k_major ? transposed(packed) : packed;
}

}  // namespace cubist::kernels
