#pragma once

// Views that reorder and coalesce axes, so that kernels need only a few layouts.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"
#include "kernels/numerics/rounding.hpp"

namespace cubist::kernels {

inline std::uint64_t last_extent(const AnyTensor& tensor) {
  return tensor.shape()[tensor.rank() - 1];
}
inline std::uint64_t last_stride(const AnyTensor& tensor) {
  return tensor.strides()[tensor.rank() - 1];
}

Dimensions with_axis(Dimensions shape, int axis, std::uint64_t extent);
/// The extents of all axes but the last.
Dimensions leading_shape(const AnyTensor& tensor);

/// The unsigned integer of this size.
Type bits_type(std::size_t bytes);
/// `U32`, or `U64` if that cannot hold `largest`.
Type counter_type(std::uint64_t largest);
/// The elements' bits, as unsigned integers.
AnyTensor as_bits(const AnyTensor& tensor);
/// The same for `Bool`s alone.
AnyTensor as_numbers(const AnyTensor& tensor);

/// A view with one more axis: `axis` becomes `parts` runs, and the positions in each.
AnyTensor split_axis(const AnyTensor& tensor, int axis, std::uint64_t parts);
/// A view in another shape, if the strides allow one.
std::optional<AnyTensor> reshaped(const AnyTensor& tensor, const Dimensions& shape);
/// That view, or else a copy.
AnyTensor reshaped_or_copied(const Stream& stream, const AnyTensor& tensor,
                             const Dimensions& shape);
/// The widest vector up to `limit` along the last axis, whose address is also aligned.
int aligned_width(const AnyTensor& tensor, int limit);

/// The longest stride comes first.
void sort_by_stride(std::vector<int>& axes, const AnyTensor& tensor);
AnyTensor axis_last(const AnyTensor& tensor, int axis);

/// Coalesces axes: the same elements with as few axes as all the tensors allow, but at least one,
/// ordered by the first tensor's strides. The last `kept` axes stay as they are, and may differ in
/// extent.
std::vector<AnyTensor> merge_axes(std::vector<AnyTensor> tensors, int kept);
/// The same without a heap allocation. `order` has the leading axes, and the others are kept.
void merge_axes_in_place(std::span<AnyTensor* const> tensors, std::span<const int> order);

/// Each axis that is broadcast has an extent of 1, unless it is among the last `kept`.
AnyTensor without_repeats(const AnyTensor& tensor, int kept);

/// A new tensor of the same shape without gaps, whose axes lie in the same order.
AnyTensor empty_like(const Stream& stream, Type type, const AnyTensor& tensor);

/// The input, or a copy if it aliases the output.
AnyTensor apart_from(const Stream& stream, const AnyTensor& input, const AnyTensor& output);
/// The same for kernels that can work in place, which need no copy of the output's own elements.
AnyTensor in_place_or_apart(const Stream& stream, const AnyTensor& input, const AnyTensor& output);

}  // namespace cubist::kernels
