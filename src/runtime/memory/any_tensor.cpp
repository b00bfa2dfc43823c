#include "cubist/runtime/any_tensor.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "cubist/error.hpp"

namespace cubist {
namespace {

using std::to_string;

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorKind::invalid_argument, message);
}

std::string describe(const Dimensions& shape, const Dimensions& strides) {
  return "a tensor of shape " + shape.to_string() + " and strides " + strides.to_string();
}

/// Throws if the extents other than 0 multiply to 2^63 or more, so no product of them overflows.
std::uint64_t volume_of(const Dimensions& shape) {
  std::int64_t product = 1;
  for (const std::uint64_t extent : shape) {
    if (__builtin_mul_overflow(product, std::max<std::uint64_t>(extent, 1), &product)) {
      throw Error(ErrorKind::limit_exceeded,
                  "the extents " + shape.to_string() + " multiply to 2^63 or more");
    }
  }
  return std::ranges::count(shape, 0) != 0 ? 0 : static_cast<std::uint64_t>(product);
}

Dimensions row_major_strides(const Dimensions& shape) {
  Dimensions strides = shape;
  std::uint64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<std::uint64_t>(shape[axis], 1);
  }
  return strides;
}

/// The part of `buffer` from the first element to the last.
AnyBuffer span_of(const AnyBuffer& buffer, const Dimensions& shape, const Dimensions& strides) {
  if (shape.rank() != strides.rank()) {
    refuse("the shape " + shape.to_string() + " needs " + to_string(shape.rank()) +
           " strides, but was given " + strides.to_string());
  }
  if (volume_of(shape) == 0) return buffer.subbuffer(0, 0);
  __uint128_t needed = 1;  // the extents add up to less than 2^63 + 8, so this cannot overflow
  for (int axis = 0; axis < shape.rank(); ++axis) {
    needed += __uint128_t{shape[axis] - 1} * strides[axis];
  }
  const auto low_bits = static_cast<std::uint64_t>(needed);
  if (needed > buffer.size()) {
    refuse(describe(shape, strides) + " spans " +
           (needed == low_bits ? to_string(low_bits) : "2^64 or more") +
           " elements, but the buffer has " + to_string(buffer.size()));
  }
  return buffer.subbuffer(0, low_bits);
}

}  // namespace

AnyTensor::AnyTensor(const AnyBuffer& buffer, const Dimensions& shape)
    : AnyTensor(buffer, shape, row_major_strides(shape)) {}

AnyTensor::AnyTensor(const AnyBuffer& buffer, const Dimensions& shape, const Dimensions& strides)
    : buffer_(span_of(buffer, shape, strides)),
      shape_(shape),
      strides_(strides),
      size_(volume_of(shape)) {}

bool AnyTensor::is_contiguous() const {
  if (size_ == 0) return true;
  std::uint64_t dense = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    const std::uint64_t extent = shape_.begin()[axis];
    if (extent > 1 && strides_.begin()[axis] != dense) return false;
    dense *= extent;
  }
  return true;
}

AnyTensor AnyTensor::permute(const std::vector<int>& order) const {
  std::vector<int> axes = order;
  if (!detail::require_permutation(axes, rank(), {})) return *this;
  Dimensions shape;
  Dimensions strides;
  for (const int axis : axes) {
    shape.push_back(shape_[axis]);
    strides.push_back(strides_[axis]);
  }
  return {buffer_, shape, strides};
}

AnyTensor AnyTensor::slice(int axis, std::uint64_t start, std::uint64_t count,
                           std::uint64_t step) const {
  const __uint128_t end = count == 0 ? start : (__uint128_t{count - 1} * step) + start + 1;
  if (end > shape_[axis]) {
    refuse("a slice of " + to_string(count) + " from " + to_string(start) + " in steps of " +
           to_string(step) + " does not fit axis " + to_string(axis) + " of the shape " +
           shape_.to_string());
  }
  Dimensions shape = shape_;
  Dimensions strides = strides_;
  shape[axis] = count;
  if (count > 1) strides[axis] *= step;
  const std::uint64_t skipped = size_ == 0 || count == 0 ? 0 : start * strides_[axis];
  return {buffer_.subbuffer(skipped, buffer_.size() - skipped), shape, strides};
}

AnyTensor AnyTensor::fix(int axis, std::uint64_t position) const {
  if (!detail::require_axis(axis, rank(), {})) return *this;
  if (position >= shape_[axis]) {
    refuse("axis " + to_string(axis) + " of the shape " + shape_.to_string() + " has no position " +
           to_string(position));
  }
  Dimensions shape;
  Dimensions strides;
  for (int kept = 0; kept < rank(); ++kept) {
    if (kept == axis) continue;
    shape.push_back(shape_[kept]);
    strides.push_back(strides_[kept]);
  }
  return {slice(axis, position, 1).buffer(), shape, strides};
}

AnyTensor AnyTensor::broadcast(const Dimensions& shape) const {
  const int added = shape.rank() - rank();
  bool fits = added >= 0;
  Dimensions strides;
  for (int axis = -added; fits && axis < rank(); ++axis) {
    const bool is_kept = axis >= 0 && shape_[axis] == shape[axis + added];
    fits = is_kept || axis < 0 || shape_[axis] == 1;
    strides.push_back(is_kept ? strides_[axis] : 0);
  }
  if (!fits) {
    refuse("the shape " + shape_.to_string() + " cannot be broadcast to " + shape.to_string() +
           ": counted from the last, each extent must be the same or 1");
  }
  return {buffer_, shape, strides};
}

AnyTensor AnyTensor::reshape(const Dimensions& shape) const {
  if (volume_of(shape) != size_) {
    refuse("the shape " + shape_.to_string() + " has " + to_string(size_) + " elements, but " +
           shape.to_string() + " has " + to_string(volume_of(shape)));
  }
  if (is_contiguous()) return {buffer_, shape};
  // From the last on, each new axis takes its share of a run of old axes that follow one another.
  Dimensions strides = shape;
  std::uint64_t left = 1;
  std::uint64_t stride = 1;
  int old = rank();
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    while (left % shape[axis] != 0) {
      if (shape_[--old] == 1) continue;
      if (left == 1) stride = strides_[old];
      if (strides_[old] != stride * left) {
        refuse(describe(shape_, strides_) + " cannot be reshaped to " + shape.to_string() +
               " without a copy: make one with kernels::contiguous");
      }
      left *= shape_[old];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  return {buffer_, shape, strides};
}

bool AnyTensor::holds_vectors_of(int width) const {
  if (width == 1) return true;
  if (rank() == 0) return false;
  const auto lanes = static_cast<std::uint64_t>(width);
  const int last = rank() - 1;
  bool strides_suit = strides_[last] == 1;
  for (int axis = 0; axis < last; ++axis) {
    strides_suit = strides_suit && (shape_[axis] == 1 || strides_[axis] % lanes == 0);
  }
  return shape_[last] % lanes == 0 && (strides_suit || size_ == 0);
}

VectorizedTensor AnyTensor::vectorized(int width) const {
  static_cast<void>(AnyBuffer().vectorized(width));  // throws for a width that no vector has
  if (!holds_vectors_of(width)) {
    refuse(describe(shape_, strides_) + " cannot be vectorized by " + to_string(width) +
           ": the last stride must be 1, and the width must divide the last extent and the other "
           "strides");
  }
  return {*this, width};
}

int AnyTensor::widest_vector(int limit) const {
  auto width = static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::clamp(limit, 1, max_vector_width))));
  while (!holds_vectors_of(width)) width /= 2;
  return width;
}

}  // namespace cubist
