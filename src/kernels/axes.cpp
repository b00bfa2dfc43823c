#include "axes.hpp"

#include <numeric>

#include "cubist/kernels/map.hpp"

namespace cubist::kernels {
namespace {

std::vector<int> first_axes(int count) {
  std::vector<int> axes(static_cast<std::size_t>(count));
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace

Dimensions with_axis(Dimensions shape, int axis, std::uint64_t extent) {
  shape[axis] = extent;
  return shape;
}

Type bits_type(std::size_t bytes) {
  constexpr std::array elements{Element::u8, Element::u16, Element::u32, Element::u64};
  return {elements[static_cast<std::size_t>(std::countr_zero(bytes))]};
}

Type counter_type(std::uint64_t largest) { return bits_type(largest <= UINT32_MAX ? 4 : 8); }

AnyTensor as_bits(const AnyTensor& tensor) {
  return {tensor.buffer().reinterpreted(bits_type(tensor.element_type().bytes())), tensor.shape(),
          tensor.strides()};
}

AnyTensor axis_last(const AnyTensor& tensor, int axis) {
  if (axis == tensor.rank() - 1) return tensor;
  std::vector<int> order = first_axes(tensor.rank());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return tensor.permute(order);
}

void sort_by_stride(std::vector<int>& axes, const AnyTensor& tensor) {
  std::ranges::sort(axes, std::greater(),
                    [&](int axis) { return std::pair(tensor.strides()[axis], -axis); });
}

std::vector<AnyTensor> merge_axes(const std::vector<AnyTensor>& tensors, int kept) {
  const AnyTensor& first = tensors.front();
  const int free_axes = first.rank() - kept;
  std::vector<int> order = first_axes(free_axes);
  std::erase_if(order, [&](int axis) { return first.shape()[axis] == 1; });
  sort_by_stride(order, first);

  Dimensions extents;
  std::vector<int> innermost;  // of the axes that make each merged one
  for (const int axis : order) {
    const auto continues = [&](const AnyTensor& tensor) {
      return tensor.strides()[innermost.back()] == tensor.strides()[axis] * first.shape()[axis];
    };
    if (!innermost.empty() && std::ranges::all_of(tensors, continues)) {
      extents[extents.rank() - 1] *= first.shape()[axis];
      innermost.back() = axis;
    } else {
      extents.push_back(first.shape()[axis]);
      innermost.push_back(axis);
    }
  }

  std::vector<AnyTensor> merged;
  merged.reserve(tensors.size());
  for (const AnyTensor& tensor : tensors) {
    Dimensions shape = innermost.empty() ? Dimensions{1} : extents;
    Dimensions strides;
    if (innermost.empty()) strides.push_back(kept == 0 ? 1 : 0);
    for (const int axis : innermost) strides.push_back(tensor.strides()[axis]);
    for (int axis = free_axes; axis < tensor.rank(); ++axis) {
      shape.push_back(tensor.shape()[axis]);
      strides.push_back(tensor.strides()[axis]);
    }
    merged.emplace_back(tensor.buffer(), shape, strides);
  }
  return merged;
}

AnyTensor apart_from(const Stream& stream, const AnyTensor& input, const AnyTensor& output) {
  if (!input.buffer().overlaps(output.buffer())) return input;
  // What is broadcast is copied once.
  Dimensions shape = input.shape();
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (input.strides()[axis] == 0) shape[axis] = 1;
  }
  return cast(stream, {input.buffer(), shape, input.strides()}, input.element_type())
      .broadcast(input.shape());
}

AnyTensor in_place_or_apart(const Stream& stream, const AnyTensor& input, const AnyTensor& output) {
  const bool coincide = input.buffer().offset_bytes() == output.buffer().offset_bytes() &&
                        input.element_type().bytes() == output.element_type().bytes() &&
                        input.shape() == output.shape() && input.strides() == output.strides();
  return coincide ? input : apart_from(stream, input, output);
}

}  // namespace cubist::kernels
