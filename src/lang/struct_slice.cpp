#include "cubist/lang/struct_slice.hpp"

#include <algorithm>
#include <bit>

#include "cubist/lang/math.hpp"
#include "trace/record/hints.hpp"

namespace cubist::detail {
namespace {

Index read(Handle value) { return Access::wrap<Index>(make({Element::index}, {value, {}})); }

/// In its own type: as an `Index`, a wide one could wrap into range.
Operand typed(const Operand& index) {
  const bool is_untyped = index.handle.origin == Origin::number;
  return {make(is_untyped ? Type{Element::index} : index.handle.type(), index), index.where};
}

/// `value`, or `limit` if that is less. A negative value counts as large.
Index at_most(const Operand& value, const Index& limit) {
  const Operand given = typed(value);
  if (given.handle.type().bytes() <= limit.type().bytes())
    return min(cast_to<Index>(Element::index, given), limit);
  return cast<Index>(min(cast_to<U64>(Element::u64, given), cast<U64>(limit)));
}

Handle element(Handle memory, Type type, const Index& index, const StructRange::Position& at,
               std::uint64_t piece_bytes, Location where) {
  std::vector<Operand> operands{{memory, where}, operand(index, where)};
  operands.insert(operands.end(), at.bounds.begin(), at.bounds.end());
  return record(Op::element, type, operands, trace::ElementMode{true, piece_bytes}.pack(), where);
}

}  // namespace

StructRange::Position StructRange::locate(const Operand& index,
                                          std::span<const Operand> outer_bounds) const {
  const Operand own = typed(index);
  Position at{{}, {outer_bounds.begin(), outer_bounds.end()}};
  at.bounds.insert(at.bounds.end(), {own, {size, index.where}});
  const Index position = cast_to<Index>(Element::index, own) + read(first);
  at.index = Access::handle(position);
  return at;
}

Handle StructRange::in_buffer(Handle buffer, Type type, MemberPlace place, const Position& at,
                              Location where) const {
  const auto bytes = static_cast<std::uint32_t>(type.bytes());
  const auto column = static_cast<std::uint32_t>(place.column * column_granule);
  // A vector may lie where only its lanes are aligned.
  const std::uint32_t unit = 1U << std::countr_zero(bytes | column | place.stride | place.offset);
  Index index = (read(at.index) * (place.stride / unit)) + (place.offset / unit);
  if (column != 0)
    index += (read(whole_size) + (column_granule - 1)) / column_granule * (column / unit);
  return element(buffer, type, index, at, unit < bytes ? unit : 0, where);
}

Handle StructRange::in_array(Handle array, const Position& at, Location where) {
  return element(array, array.type(), read(at.index), at, 0, where);
}

StructRange StructRange::part(const Subscript& offset, const Subscript& count) const {
  const Index skipped = at_most(offset, read(size));
  const Index start = read(first) + skipped;
  const Index length = at_most(count, read(size) - skipped);
  return {Access::handle(start), Access::handle(length), whole_size, arrays};
}

}  // namespace cubist::detail
