// `QuantizedTensor` on the host, and `QuantizedView` in a kernel.

#include "cubist/kernels/map.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/storage.hpp"

namespace cubist::kernels {
namespace {

constexpr Checker check{"QuantizedTensor"};

Dimensions whole_block(const Dimensions& shape, const Dimensions& given) {
  if (shape.rank() == 0 || shape.rank() >= max_rank || given.rank() > shape.rank()) {
    check.refuse("the shape is " + shape.to_string() + " and the block is " + given.to_string() +
                 ", but the shape must have 1 to 7 axes, and the block no more");
  }
  Dimensions block;
  for (int axis = -shape.rank(); axis < 0; ++axis) {
    const std::uint64_t extent = axis >= -given.rank() ? given[axis] : given.rank() == 0 ? 0 : 1;
    block.push_back(
        std::max<std::uint64_t>(extent == 0 ? shape[axis] : std::min(extent, shape[axis]), 1));
  }
  return block;
}

Dimensions blocks_in(Dimensions shape, const Dimensions& block) {
  for (int axis = 0; axis < shape.rank(); ++axis)
    shape[axis] = std::max<std::uint64_t>(divide_up(shape[axis], block[axis]), 1);
  return shape;
}

Dimensions packed_shape(Storage storage, const Dimensions& shape) {
  return with_axis(shape, -1, divide_up(shape[-1] * bits_of(storage), 8));
}

AnyTensor bytes_of(Storage storage, const Dimensions& shape, const AnyTensor& codes) {
  const Dimensions wanted = packed_shape(storage, shape);
  const std::uint64_t bytes = codes.element_type().bytes();
  check.shape("the tensor of codes", codes, with_axis(wanted, -1, divide_up(wanted[-1], bytes)));
  if (bytes == 1) return as_bits(codes);
  if (last_stride(codes) != 1 && last_extent(codes) > 1) {
    check.refuse("the tensor of codes is " + describe(codes) + " with strides " +
                 codes.strides().to_string() + ", but its last axis must be contiguous");
  }
  Dimensions strides = codes.strides();
  for (int axis = 0; axis < strides.rank(); ++axis) strides[axis] *= bytes;
  return {codes.buffer().reinterpreted(type_of<U8>), wanted, with_axis(strides, -1, 1)};
}

/// The widest words of which eight codes fill a whole number.
AnyTensor words_of(const QuantizedTensor& tensor) {
  return as_words(tensor.codes(), bits_of(tensor.storage()) % 4 == 0 ? 4 : 2)
      .value_or(tensor.codes());
}

}  // namespace

QuantizedTensor::QuantizedTensor(Storage storage, const Dimensions& shape, const AnyTensor& codes,
                                 const AnyTensor& scales, const Dimensions& block,
                                 const std::optional<AnyTensor>& zero_points)
    : storage_(storage),
      shape_(shape),
      block_(whole_block(shape, block)),
      codes_(bytes_of(storage, shape, codes)),
      scales_(check.broadcast("the tensor of scales", scales, blocks_in(shape, block_))) {
  if (!scales.element_type().is_float() && scales.element_type() != type_of<U8>) {
    check.refuse("the tensor of scales is " + kernels::describe(scales) +
                 ", but must hold floats, or U8 for ue8m0");
  }
  if (!zero_points) return;
  if (zero_points->element_type().is_bool())
    check.refuse("the tensor of zero points is " + kernels::describe(*zero_points) +
                 ", but must hold numbers");
  zero_points_ = check.broadcast("the tensor of zero points", *zero_points, scales_.shape());
}

QuantizedTensor QuantizedTensor::empty(const Stream& stream, const Dimensions& shape,
                                       const Quantization& quantization) {
  const auto& [storage, block, scale_type] = quantization;
  const Dimensions blocks = blocks_in(shape, whole_block(shape, block));
  std::optional<AnyTensor> zero_points;
  if (facts_of(storage).kind == StorageFacts::Kind::unsigned_integer)
    zero_points = kernels::empty(stream, type_of<U8>, blocks);
  return {storage,
          shape,
          kernels::empty(stream, type_of<U8>, packed_shape(storage, shape)),
          kernels::empty(stream, scale_type, blocks),
          block,
          zero_points};
}

QuantizedTensor QuantizedTensor::transposed() const {
  if (shape_.rank() < 2) check.refuse(describe() + " has no two axes to exchange");
  QuantizedTensor other = *this;
  other.is_transposed_ = !is_transposed_;
  return other;
}

Dimensions QuantizedTensor::shape() const {
  Dimensions extents = shape_;
  if (is_transposed_) std::swap(extents[-1], extents[-2]);
  return extents;
}

std::string QuantizedTensor::describe() const {
  return std::string(facts_of(storage_).name) + " " + shape().to_string();
}

QuantizedView::QuantizedView(const QuantizedTensor& tensor)
    : storage_(tensor.storage()),
      is_transposed_(tensor.is_transposed()),
      words_(words_of(tensor)),
      columns_(tensor.stored_shape()[-1]),
      block_(divisors(tensor.block())),
      scales_(tensor.scales()),
      zero_points_(tensor.zero_points()) {}

Coordinates QuantizedView::stored(Coordinates at) const {
  if (std::cmp_not_equal(at.size(), words_.rank())) {
    detail::reject({}, "a QuantizedView of " + std::to_string(words_.rank()) +
                           " axes cannot take " + std::to_string(at.size()) + " coordinates");
    return Coordinates(words_.rank());
  }
  if (!is_transposed_) return at;
  Coordinates exchanged(at.begin(), at.end() - 2);
  exchanged.push_back(at.back());
  exchanged.push_back(at[at.size() - 2]);
  return exchanged;
}

Coordinates QuantizedView::block_of(const Coordinates& at) const {
  Coordinates block = stored(at);
  for (std::size_t axis = 0; axis < block.size(); ++axis) block[axis] = block[axis] / block_[axis];
  return block;
}

Coordinates QuantizedView::shape() const {
  Coordinates extents = words_.shape();
  extents.back() = columns_;
  return stored(extents);
}

F32 QuantizedView::scale(const Coordinates& at) const { return scale_from(scales_[block_of(at)]); }

F32 QuantizedView::zero_point(const Coordinates& at) const {
  return zero_points_ ? cast<F32>((*zero_points_)[block_of(at)]) : F32(0);
}

Vec<F32> QuantizedView::run(const Coordinates& at, int count) const {
  const int bits = bits_of(storage_);
  const int word_bits = 8 * static_cast<int>(words_.element_type().bytes());
  Coordinates place = stored(at);
  const Index column = place.back();
  // Eight codes fill whole words, and counting in those cannot overflow.
  const Index first = column / 8 * (8 * bits / word_bits);
  const auto word_at = [&](const Index& word) {
    place.back() = first + word;
    return cast<U32>(words_[place]);
  };
  const F32 factor = scale(at);
  const F32 zero = zero_point(at);
  Vec<F32> values(type_of<F32>.with_width(count), 0);
  for (int lane = 0; lane < count; ++lane) {
    const Index bit = (count == 8 ? Index(lane) : (column % 8) + lane) * bits;
    const U32 shift = cast<U32>(bit % word_bits);
    U32 code = word_at(bit / word_bits) >> shift;
    if (word_bits % bits != 0) {
      if_ (shift + bits > word_bits) code |= word_at((bit / word_bits) + 1) << (word_bits - shift);
    }
    const F32 value = decode(storage_, code);
    values[lane] = (zero_points_ ? value - zero : value) * factor;
  }
  return values;
}

F32 QuantizedView::operator[](const Coordinates& at) const {
  const Coordinates place = stored(at);
  Bool is_inside = place.back() < columns_;
  for (int axis = 0; axis + 1 < words_.rank(); ++axis)
    is_inside &= place[axis] < words_.shape(axis);
  F32 value = 0;
  if_ (is_inside) value = run(at, 1)[0];
  return value;
}

}  // namespace cubist::kernels
