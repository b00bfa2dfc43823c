#include "cubist/lang/tensor.hpp"

#include <algorithm>
#include <span>
#include <string>

#include "cubist/error.hpp"

namespace cubist::detail {

TensorAxes::TensorAxes(const AnyTensor& tensor, int width) {
  if (width > 1) static_cast<void>(tensor.vectorized(width));
  const auto lanes = static_cast<std::uint64_t>(width);
  Kind found{static_cast<std::uint8_t>(tensor.rank()), 0, 0};
  std::uint64_t length = tensor.size();
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const bool is_last = axis + 1 == tensor.rank();
    const std::uint64_t extent = tensor.shape()[axis] / (is_last ? lanes : 1);
    const std::uint64_t stride = tensor.strides()[axis] / (is_last ? 1 : lanes);
    const auto slot = static_cast<std::size_t>(axis);
    extents.at(slot) = {extent, Element::index};
    strides.at(slot) = {stride, Element::index};
    if (stride == 0) found.zero_strides |= 1U << slot;
    if (stride == 1) found.unit_strides |= 1U << slot;
    length = std::max(length, extent);
  }
  kind = found;
  longest = IndexedLength{length};
}

Layout TensorAxes::layout() const {
  const auto read = [&](const std::array<Handle, max_rank>& handles) {
    Coordinates numbers;
    numbers.reserve(kind->rank);
    for (const Handle& handle : std::span(handles).first(kind->rank)) {
      numbers.push_back(Access::wrap<Index>(handle));
    }
    return numbers;
  };
  const Coordinates shape = read(extents);
  return Layout::strided(shape, read(strides));
}

Index TensorAxes::stride(int axis, Location where) const {
  if (!require_axis(axis, kind->rank, where)) return 0;
  return {Access::wrap<Index>(strides.at(static_cast<std::size_t>(axis))), where};
}

const AnyBuffer& buffer_for_tensor(const AnyBuffer& buffer, const Handle& slice, Location where) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it lives in the caller's slice
  if (slice.origin != Origin::recorded) return buffer;
  const std::string message =
      "a Tensor is made on the host: inside a kernel, give a slice a shape with View";
  reject(where, message);
  // There is no tensor to go on with. The launch throws the error above, which has the line.
  throw Error(ErrorKind::invalid_kernel, message);
}

}  // namespace cubist::detail
