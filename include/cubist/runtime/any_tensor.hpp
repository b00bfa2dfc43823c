#pragma once

/// @file
/// Strided views of buffers, on the host.

#include <cstdint>
#include <vector>

#include "cubist/export.hpp"
#include "cubist/runtime/buffer.hpp"
#include "cubist/runtime/dimensions.hpp"

namespace cubist {

struct VectorizedTensor;

/// A buffer with a shape and strides, both counted in its scalar elements: what the host passes for
/// a `Tensor<T>`, and to the kernel library. It has at most 8 axes and no negative stride, and all
/// of its elements are inside the buffer.
///
/// Its methods give other views of the same memory, with no copy, and take -1 for the last axis.
/// They and the constructors throw `ErrorKind::invalid_argument` for numbers that do not fit.
class CUBIST_API AnyTensor {
 public:
  /// Contiguous and row-major: `{buffer, {rows, columns}}`. The buffer may be longer.
  AnyTensor(const AnyBuffer& buffer, const Dimensions& shape);
  /// With any strides. A stride of 0 broadcasts an element along its axis.
  AnyTensor(const AnyBuffer& buffer, const Dimensions& shape, const Dimensions& strides);

  /// The memory from the first element to the last.
  [[nodiscard]] const AnyBuffer& buffer() const { return buffer_; }
  /// The scalar type of the buffer.
  [[nodiscard]] Type element_type() const { return buffer_.element_type(); }
  /// The number of axes.
  [[nodiscard]] int rank() const { return shape_.rank(); }
  /// @{
  /// The extent of each axis, and the elements from one position along it to the next.
  [[nodiscard]] const Dimensions& shape() const { return shape_; }
  [[nodiscard]] const Dimensions& strides() const { return strides_; }
  /// @}
  /// The number of elements.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Whether it is row-major, without gaps.
  [[nodiscard]] bool is_contiguous() const;

  /// Axis `k` of the result is axis `order[k]` of this, so `{1, 0}` transposes a matrix.
  [[nodiscard]] AnyTensor permute(const std::vector<int>& order) const;
  /// `count` positions along an axis: `start`, `start + step`, and so on.
  [[nodiscard]] AnyTensor slice(int axis, std::uint64_t start, std::uint64_t count,
                                std::uint64_t step = 1) const;
  /// Drops an axis, which stays at `position`: NumPy's `a[position]` for axis 0.
  [[nodiscard]] AnyTensor fix(int axis, std::uint64_t position) const;
  /// As in NumPy: repeats the axes of extent 1, and adds axes in front.
  [[nodiscard]] AnyTensor broadcast(const Dimensions& shape) const;
  /// Another shape of the same size, with the elements in the same row-major order. Throws if
  /// no strides can express that.
  [[nodiscard]] AnyTensor reshape(const Dimensions& shape) const;

  /// For a `Tensor` of vectors, which lie along the last axis. That axis must have a stride of 1,
  /// and `width` must divide its extent and the other strides.
  [[nodiscard]] VectorizedTensor vectorized(int width) const;
  /// The largest width up to `limit` that `vectorized` takes.
  [[nodiscard]] int widest_vector(int limit) const;

 private:
  [[nodiscard]] bool holds_vectors_of(int width) const;

  AnyBuffer buffer_;
  Dimensions shape_;
  Dimensions strides_;
  std::uint64_t size_;
};

/// A tensor seen as vectors, from `AnyTensor::vectorized`: the argument for a `Tensor<Vec<T>>`.
struct VectorizedTensor {
  AnyTensor tensor;  ///< Still counted in scalars.
  int width = 1;     ///< The lanes of each vector.
};

}  // namespace cubist
