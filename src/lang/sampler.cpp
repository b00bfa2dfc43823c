#include "cubist/lang/sampler.hpp"

#include <string>

namespace cubist::detail {
namespace {

/// As a signed integer that is at least as wide as an `Index`.
Int as_signed(const Operand& coordinate, Type index) {
  const bool is_number = coordinate.handle.origin == Origin::number;
  const Type given = is_number ? type_of<I32> : coordinate.handle.type();
  const Type own{given.bytes() == 8 ? Element::i64 : Element::i32};
  const Int value = cast_to<Int>(own.element, {make(given, coordinate), coordinate.where});
  return cast<Int>(index.bytes() == 8 ? type_of<I64> : own, value);
}

/// `floor_mod` into an unsigned type. It divides only for a coordinate more than a period away.
Int wrapped(const Int& coordinate, const Int& period) {
  const Int bits = cast<Int>(period.type(), coordinate);
  Int position = select(coordinate < 0, bits + period, select(bits >= period, bits - period, bits));
  if_ (position >= period)
    position = select(coordinate < 0, period - 1 - (~bits % period), bits % period);
  return position;
}

}  // namespace

bool require_each_axis(const char* what, std::size_t given, int rank, Location where) {
  if (std::cmp_equal(given, rank)) return true;
  reject(where, "this sampler needs " + std::to_string(rank) + " " + what + ", but was given " +
                    std::to_string(given));
  return false;
}

Bordered apply_border(Border border, const Operand& coordinate, const Index& extent) {
  const Int given = as_signed(coordinate, extent.type());
  const Int length = cast<Int>(Type{unsigned_element(given.type().bytes())}, extent);
  const Int last = cast<Int>(given.type(), length) - 1;
  switch (border) {
    case Border::wrap: return {cast<Index>(wrapped(given, length)), true};
    case Border::mirror: {
      const Int turned = wrapped(given, 2 * length);
      return {cast<Index>(min(turned, (2 * length) - 1 - turned)), true};
    }
    default: {
      const Int inside = max(min(given, last), 0);
      return {cast<Index>(inside), border == Border::clamp ? Bool(true) : inside == given};
    }
  }
}

}  // namespace cubist::detail
