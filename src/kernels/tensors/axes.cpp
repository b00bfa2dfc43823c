#include "kernels/tensors/axes.hpp"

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

Type bits_type(std::size_t bytes) { return {detail::integer_element(bytes, false)}; }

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

Dimensions leading_shape(const AnyTensor& tensor) {
  return std::span(tensor.shape().begin(), tensor.shape().end() - 1);
}

AnyTensor as_numbers(const AnyTensor& tensor) {
  return tensor.element_type().is_bool() ? as_bits(tensor) : tensor;
}

AnyTensor split_axis(const AnyTensor& tensor, int axis, std::uint64_t parts) {
  Dimensions shape;
  Dimensions strides;
  for (int k = 0; k < tensor.rank(); ++k) {
    const std::uint64_t extent = tensor.shape()[k] / (k == axis ? parts : 1);
    if (k == axis) {
      shape.push_back(parts);
      strides.push_back(parts == 1 ? 0 : extent * tensor.strides()[k]);
    }
    shape.push_back(extent);
    strides.push_back(tensor.strides()[k]);
  }
  return {tensor.buffer(), shape, strides};
}

std::optional<AnyTensor> reshaped(const AnyTensor& tensor, const Dimensions& shape) {
  // Each run of axes that the strides merge must be a run of the new ones.
  AnyTensor merged = tensor;
  AnyTensor* const only = &merged;
  merge_axes_in_place({&only, 1}, first_axes(tensor.rank()));
  int axis = 0;
  for (const std::uint64_t run : merged.shape()) {
    std::uint64_t size = 1;
    while (size < run && axis < shape.rank()) size *= shape[axis++];
    if (size != run) return std::nullopt;
  }
  return tensor.reshape(shape);
}

AnyTensor reshaped_or_copied(const Stream& stream, const AnyTensor& tensor,
                             const Dimensions& shape) {
  const std::optional<AnyTensor> view = reshaped(tensor, shape);
  return view ? *view : contiguous(stream, tensor).reshape(shape);
}

int aligned_width(const AnyTensor& tensor, int limit) {
  int width = tensor.widest_vector(limit);
  while (tensor.buffer().offset_bytes() % (width * tensor.element_type().bytes()) != 0) width /= 2;
  return width;
}

void sort_by_stride(std::vector<int>& axes, const AnyTensor& tensor) {
  std::ranges::sort(axes, std::greater(),
                    [&](int axis) { return std::pair(tensor.strides()[axis], -axis); });
}

void merge_axes_in_place(std::span<AnyTensor* const> tensors, std::span<const int> order) {
  const Dimensions original = tensors.front()->shape();
  Dimensions extents;
  std::array<int, max_rank> innermost{};  // of the axes that make each merged one
  for (const int axis : order) {
    if (original[axis] == 1) continue;
    const int last = extents.rank() - 1;
    const auto continues = [&](const AnyTensor* tensor) {
      return tensor->strides()[innermost[last]] == tensor->strides()[axis] * original[axis];
    };
    if (last >= 0 && std::ranges::all_of(tensors, continues)) {
      extents[last] *= original[axis];
    } else {
      extents.push_back(original[axis]);
    }
    innermost[extents.rank() - 1] = axis;
  }

  const auto first_kept = static_cast<int>(order.size());
  for (AnyTensor* tensor : tensors) {
    Dimensions shape = extents;
    Dimensions strides;
    for (const int axis : std::span(innermost).first(extents.rank()))
      strides.push_back(tensor->strides()[axis]);
    if (extents.rank() == 0) {
      shape.push_back(1);
      strides.push_back(first_kept == tensor->rank() ? 1 : 0);
    }
    for (int axis = first_kept; axis < tensor->rank(); ++axis) {
      shape.push_back(tensor->shape()[axis]);
      strides.push_back(tensor->strides()[axis]);
    }
    *tensor = AnyTensor(tensor->buffer(), shape, strides);
  }
}

std::vector<AnyTensor> merge_axes(std::vector<AnyTensor> tensors, int kept) {
  std::vector<int> order = first_axes(tensors.front().rank() - kept);
  sort_by_stride(order, tensors.front());
  std::vector<AnyTensor*> all(tensors.size());
  std::iota(all.begin(), all.end(), tensors.data());
  merge_axes_in_place(all, order);
  return tensors;
}

AnyTensor without_repeats(const AnyTensor& tensor, int kept) {
  Dimensions shape = tensor.shape();
  for (int axis = 0; axis < tensor.rank() - kept; ++axis) {
    if (tensor.strides()[axis] == 0) shape[axis] = 1;
  }
  return {tensor.buffer(), shape, tensor.strides()};
}

AnyTensor empty_like(const Stream& stream, Type type, const AnyTensor& tensor) {
  std::vector<int> order = first_axes(tensor.rank());
  sort_by_stride(order, tensor);
  std::vector<int> back(order.size());
  for (int axis = 0; axis < tensor.rank(); ++axis) back[order[axis]] = axis;
  return empty(stream, type, tensor.permute(order).shape()).permute(back);
}

AnyTensor apart_from(const Stream& stream, const AnyTensor& input, const AnyTensor& output) {
  if (!input.buffer().overlaps(output.buffer())) return input;
  return cast(stream, without_repeats(input, 0), input.element_type()).broadcast(input.shape());
}

AnyTensor in_place_or_apart(const Stream& stream, const AnyTensor& input, const AnyTensor& output) {
  const bool coincide = input.buffer().offset_bytes() == output.buffer().offset_bytes() &&
                        input.element_type().bytes() == output.element_type().bytes() &&
                        input.shape() == output.shape() && input.strides() == output.strides();
  return coincide ? input : apart_from(stream, input, output);
}

}  // namespace cubist::kernels
