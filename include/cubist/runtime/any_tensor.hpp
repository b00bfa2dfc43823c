#pragma once

#include <cstdint>
#include <vector>

#include "cubist/export.hpp"
#include "cubist/runtime/buffer.hpp"
#include "cubist/runtime/dimensions.hpp"

namespace cubist {

struct VectorizedTensor;

/// A buffer with a shape and strides, both counted in its scalar elements: what the host passes
/// for a `Tensor<T>`. All of its elements are inside the buffer. Its methods give other views of
/// the same memory, and throw `ErrorKind::invalid_argument` for numbers that do not fit.
class CUBIST_API AnyTensor {
 public:
  /// Without gaps, and with the last axis running fastest. The buffer may be longer.
  AnyTensor(const AnyBuffer& buffer, const Dimensions& shape);
  /// A stride of 0 repeats an element along its axis.
  AnyTensor(const AnyBuffer& buffer, const Dimensions& shape, const Dimensions& strides);

  /// From the first element to the last.
  [[nodiscard]] const AnyBuffer& buffer() const { return buffer_; }
  [[nodiscard]] Type element_type() const { return buffer_.element_type(); }
  [[nodiscard]] int rank() const { return shape_.rank(); }
  [[nodiscard]] const Dimensions& shape() const { return shape_; }
  [[nodiscard]] const Dimensions& strides() const { return strides_; }
  /// The number of elements.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Whether the elements lie as the first constructor lays them.
  [[nodiscard]] bool is_contiguous() const;

  /// Axis `k` of the result is axis `order[k]` of this.
  [[nodiscard]] AnyTensor permute(const std::vector<int>& order) const;
  /// `count` positions along an axis: `start`, `start + step`, and so on.
  [[nodiscard]] AnyTensor slice(int axis, std::uint64_t start, std::uint64_t count,
                                std::uint64_t step = 1) const;
  /// Repeats the axes of extent 1, and adds axes in front.
  [[nodiscard]] AnyTensor broadcast(const Dimensions& shape) const;
  /// Another shape of the same size, for a contiguous tensor.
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

/// A tensor seen as vectors of `width` lanes.
struct VectorizedTensor {
  AnyTensor tensor;
  int width = 1;
};

}  // namespace cubist
