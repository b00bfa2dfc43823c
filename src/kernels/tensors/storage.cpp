// Codes and their values.

#include "kernels/tensors/storage.hpp"

#include <cmath>

#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

using Kind = StorageFacts::Kind;

constexpr int f32_fraction_bits = 23;
constexpr int f32_bias = 127;
constexpr unsigned nan_exponent = 255;

}  // namespace

int bits_of(Storage storage) { return facts_of(storage).bits; }

F32 decode(Storage storage, const U32& code) {
  const StorageFacts& facts = facts_of(storage);
  const unsigned mask = (1U << facts.bits) - 1;
  if (facts.is_integer()) {
    // In the fraction of 2^23, since a GPU converts integers slowly.
    const StrictMath exact;
    return bit_cast<F32>((code & mask) ^ (std::bit_cast<unsigned>(0x1p23F) | facts.offset())) -
           (0x1p23F + static_cast<float>(facts.offset()));
  }
  if (facts.element) return cast<F32>(bit_cast(Type{*facts.element}, cast<U8>(code)));
  if (facts.kind == Kind::exponent) {
    const U32 exponent = code & mask;
    const U32 half =
        select((exponent == 0) | (exponent == nan_exponent), 1U << (f32_fraction_bits - 1), 0U);
    return bit_cast<F32>((exponent << f32_fraction_bits) | half);
  }
  const F32 as_normal =
      bit_cast<F32>(((code & (mask / 2)) << (f32_fraction_bits - facts.fraction_bits)) +
                    ((f32_bias - facts.bias()) << f32_fraction_bits));
  // A subnormal code lacks the leading 1, and has the next exponent.
  const F32 magnitude = fmin(as_normal, (2 * as_normal) - std::ldexp(1.0F, 1 - facts.bias()));
  return bit_cast<F32>(bit_cast<U32>(magnitude) | ((code << (32 - facts.bits)) & 0x8000'0000U));
}

U32 encode(Storage storage, const F32& value) {
  const StorageFacts& facts = facts_of(storage);
  if (facts.is_integer()) {
    const I32 whole = clamp(cast<I32>(rint(value)), -static_cast<int>(facts.offset()),
                            static_cast<int>(facts.largest));
    return cast<U32>(whole) & ((1U << facts.bits) - 1);
  }
  if (facts.element) return cast<U32>(bit_cast<U8>(cast(Type{*facts.element}, value)));
  const U32 magnitude = bit_cast<U32>(value) & 0x7FFF'FFFFU;
  const Bool is_nan = magnitude > 0x7F80'0000U;
  if (facts.kind == Kind::exponent) {
    const U32 above = (magnitude + ((1U << f32_fraction_bits) - 1)) >> f32_fraction_bits;
    return select(
        magnitude >= 0x7F80'0000U, nan_exponent,
        select(magnitude <= (1U << (f32_fraction_bits - 1)), 0U, min(above, nan_exponent - 1)));
  }
  const U32 bounded = min(magnitude, std::bit_cast<unsigned>(facts.largest));
  const unsigned least = f32_bias + 1 - facts.bias();
  const U32 exponent = max(bounded >> f32_fraction_bits, least);
  const F32 steps_in_one =
      bit_cast<F32>(((2 * f32_bias) + facts.fraction_bits - exponent) << f32_fraction_bits);
  const U32 code = ((exponent - least) << facts.fraction_bits) +
                   cast<U32>(rint(bit_cast<F32>(bounded) * steps_in_one));
  return select(is_nan, 0U, code | ((bit_cast<U32>(value) >> 31) << (facts.bits - 1)));
}

QuantizedTensor sliced(const QuantizedTensor& tensor, int axis, std::uint64_t first,
                       std::uint64_t count) {
  const std::uint64_t block = tensor.block()[axis];
  const std::uint64_t bits = axis == tensor.codes().rank() - 1 ? bits_of(tensor.storage()) : 8;
  const auto of_blocks = [&](const AnyTensor& all) {
    return all.slice(axis, first / block, divide_up(count, block));
  };
  const std::optional<AnyTensor>& zero_points = tensor.zero_points();
  const QuantizedTensor part(
      tensor.storage(), with_axis(tensor.stored_shape(), axis, count),
      tensor.codes().slice(axis, first * bits / 8, divide_up(count * bits, 8)),
      of_blocks(tensor.scales()), tensor.block(),
      zero_points ? std::optional(of_blocks(*zero_points)) : std::nullopt);
  return tensor.is_transposed() ? part.transposed() : part;
}

std::optional<AnyTensor> as_words(const AnyTensor& rows, std::uint64_t bytes) {
  if (bytes == 1) return rows;
  if (rows.size() == 0 || std::cmp_not_equal(aligned_width(rows, static_cast<int>(bytes)), bytes))
    return std::nullopt;
  Dimensions strides = rows.strides();
  for (int axis = 0; axis + 1 < rows.rank(); ++axis) strides[axis] /= bytes;
  return AnyTensor(rows.buffer().reinterpreted(bits_type(bytes)),
                   with_axis(rows.shape(), -1, last_extent(rows) / bytes), strides);
}

}  // namespace cubist::kernels
