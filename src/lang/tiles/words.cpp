#include "lang/tiles/words.hpp"

#include "lang/fragments.hpp"
#include "lang/tiles/dot.hpp"

namespace cubist::tiles {
namespace {

constexpr Type word = type_of<U32>;

bool emulates(const Target& target) { return target.simd_registers == 0; }

Feature dot_products_of(Type part) {
  if (part.is_float()) return Feature::bf16_dot_products;
  return part.bytes() == 1 ? Feature::int8_dot_products : Feature::int16_dot_products;
}

Handle bits_as(Type type, Handle value) { return detail::convert(Op::bit_cast, type, use(value)); }

}  // namespace

Type word_part_for(Type operand, const Target& target) {
  const auto has = [&](Type part) { return emulates(target) || target.has(dot_products_of(part)); };
  if (operand == type_of<F64>) return operand;
  if (operand.is_float()) {
    const bool is_exact = operand == type_of<BF16> || lang::is_fp8(operand);
    return is_exact && has(type_of<BF16>) ? type_of<BF16> : type_of<F32>;
  }
  return has(operand) ? operand : has(type_of<I16>) ? type_of<I16> : type_of<I32>;
}

bool mixes_signs(Type part, const Target& target) {
  return part.bytes() == 1 && !target.has(Feature::same_sign_dot_products);
}

bool has_block_products(Type part, const Target& target) {
  return (part == type_of<BF16> || part.bytes() == 1) &&
         (emulates(target) || target.has(Feature::block_products));
}

Array in_words(const Array& operand, bool depth_is_rows) {
  const int bits = 8 * static_cast<int>(operand.held().bytes());
  const int parts = 32 / bits;
  if (parts <= 1) return operand;
  if (operand.is_transposed() == depth_is_rows) return operand.as_words();
  Cube& cube = Cube::current();
  const TileSize size{operand.lines() / parts, operand.length()};
  const Array words(cube, word, size, false);
  cube.for_each(size, [&](const Place& place) {
    U32 all = 0;
    for (int k = 0; k < parts; ++k) {
      const Handle part = operand.read_line({place.row.own * parts, k}, place.column, 1);
      all |= detail::Access::wrap<U32>(
                 converted(bits_as(bits == 8 ? type_of<U8> : type_of<U16>, part), word.element))
             << (k * bits);
    }
    words.write(place, detail::operand(all, {}).handle, {});
  });
  return depth_is_rows ? words : words.transposed();
}

Handle packed_dot(Handle sum, Handle a, Handle b, Type part) {
  if (part.bytes() >= 4) return multiply_add(a, b, sum);
  const int bytes = 4 * Cube::current().tiling.units;
  constexpr int narrowest_register = 16;
  if (target().has(dot_products_of(part)) && bytes >= narrowest_register &&
      bytes <= target().simd_bytes)
    return detail::record(Op::packed_dot, sum.type(), {use(sum), use(a), use(b)},
                          static_cast<std::uint64_t>(part.element), {});
  const int parts = 4 / static_cast<int>(part.bytes());
  const Type other = !mixes_signs(part, target()) ? part
                     : part.is_signed_integer()   ? type_of<U8>
                                                  : type_of<I8>;
  const Handle left = converted(bits_as(other.with_width(parts), a), sum.element);
  const Handle right = converted(bits_as(part.with_width(parts), b), sum.element);
  for (int k = 0; k < parts; ++k) sum = multiply_add(lane_of(left, k), lane_of(right, k), sum);
  return sum;
}

}  // namespace cubist::tiles
