#include "kernels/tensors/dense_axis.hpp"

#include <numeric>

#include "cubist/cubist.hpp"
#include "cubist/kernels/map.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/numerics/rounding.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

std::uint64_t vector_width(const AnyTensor& tensor) {
  return vector_bytes / tensor.element_type().bytes();
}

/// A unit for each vector of the copy.
void pad_rows(Tensor<const Number> from, Slice<Vec<Number>> to, std::vector<Divisor> shape) {
  const Index vector = absolute_pos();
  if_ (vector >= to.size()) return;
  Coordinates at = unflatten(vector, shape);
  Vec<Number> lanes(to.element_type(), 0);
  const Index first = at.back() * lanes.width();
  for (int lane = 0; lane < lanes.width(); ++lane) {
    at.back() = first + lane;
    if_ (at.back() < from.shape(from.rank() - 1)) lanes[lane] = from[at];
  }
  to[vector] = lanes;
}

}  // namespace

AnyTensor transposed(const AnyTensor& matrices) {
  Dimensions shape = matrices.shape();
  Dimensions strides = matrices.strides();
  const int last = matrices.rank() - 1;
  std::swap(shape[last - 1], shape[last]);
  std::swap(strides[last - 1], strides[last]);
  return {matrices.buffer(), shape, strides};
}

bool is_column_major(const AnyTensor& matrices) {
  const int last = matrices.rank() - 1;
  if (matrices.shape()[last - 1] == 1) return false;
  return matrices.shape()[last] == 1 || matrices.strides()[last - 1] < matrices.strides()[last];
}

bool has_aligned_rows(const AnyTensor& matrices) {
  const int last = matrices.rank() - 1;
  const std::uint64_t width = vector_width(matrices);
  for (int axis = 0; axis < last; ++axis) {
    if (matrices.shape()[axis] > 1 && matrices.strides()[axis] % width != 0) return false;
  }
  return matrices.strides()[last] == 1 && matrices.shape()[last] % width == 0 &&
         matrices.buffer().offset_bytes() % vector_bytes == 0;
}

AnyTensor with_aligned_rows(const Stream& stream, const AnyTensor& matrices) {
  if (has_aligned_rows(matrices)) return matrices;
  const int last = matrices.rank() - 1;
  const std::uint64_t width = vector_width(matrices);
  const AnyTensor source = without_repeats(matrices, 2);
  Dimensions distinct = source.shape();
  Dimensions vectors = distinct;
  vectors[last] = divide_up(distinct[last], width);
  const std::uint64_t count =
      std::accumulate(vectors.begin(), vectors.end(), std::uint64_t{1}, std::multiplies{});
  const AnyBuffer buffer = stream.empty(matrices.element_type(), count * width);
  Dimensions padded = matrices.shape();
  padded[last] = distinct[last] = vectors[last] * width;
  const AnyTensor result(buffer, distinct);
  if (is_column_major(source)) {
    if (result.size() != source.size()) stream.clear(buffer);
    copy(stream, source, result.slice(last, 0, source.shape()[last]));
  } else {
    launch<pad_rows>(stream, cover(count), source, buffer.vectorized(static_cast<int>(width)),
                     divisors(vectors));
  }
  return result.broadcast(padded);
}

int layout_class(const AnyTensor& matrices) {
  const AnyTensor lines = is_column_major(matrices) ? transposed(matrices) : matrices;
  const int last = lines.rank() - 1;
  return (is_column_major(matrices) ? 1 : 0) + (lines.strides()[last] == 1 ? 2 : 0) +
         (has_aligned_rows(lines) ? 4 : 0);
}

}  // namespace cubist::kernels
